# Built on request by bench/run.
if WITH_ONNX
EXTRA_PROGRAMS += bench/onnx_call
bench_onnx_call_LDADD = libyoke.la libyoke-sched.la
endif
EXTRA_DIST += bench/onnx_models.py bench/requirements-onnx.txt
