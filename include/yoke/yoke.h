/* Yoke: CPUs and GPUs on the same job. This header includes the whole library. */
#ifndef YOKE_YOKE_H
#define YOKE_YOKE_H

#include <yoke/coupler.h>
#include <yoke/custom.h>
#include <yoke/energy.h>
#include <yoke/exchange.h>
#include <yoke/fusion.h>
#include <yoke/image.h>
#include <yoke/infer.h>
#include <yoke/io.h>
#include <yoke/matrix_market.h>
#include <yoke/mesh.h>
#include <yoke/runtime.h>
#include <yoke/solver.h>
#include <yoke/sparse.h>
#include <yoke/split.h>
#include <yoke/status.h>
#include <yoke/table.h>
#include <yoke/trace.h>
#include <yoke/train.h>

#endif
