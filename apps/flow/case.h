/* A flow case: its INI file as a plain struct, and its mesh. docs/cases.md lists the keys. */
#ifndef YOKE_APPS_FLOW_CASE_H
#define YOKE_APPS_FLOW_CASE_H

#include "case_formula.h"

#include <yoke/mesh.h>

enum boundary_type { BOUNDARY_WALL, BOUNDARY_INFLOW, BOUNDARY_OUTFLOW, BOUNDARY_SYMMETRY, BOUNDARY_PERIODIC };
enum turbulence_model { TURBULENCE_NONE, TURBULENCE_WALE };
enum { NO_SLICE = 3 };

/* A formula that was not given is 0, and has `given` false. */
struct boundary {
    char *name;
    int line;
    int type;                   /* enum boundary_type */
    struct formula velocity[3]; /* wall, inflow */
    double pressure;            /* outflow; over the density, as everywhere */
    struct formula temperature; /* wall, inflow */
    struct formula heat_flux;   /* wall: into the fluid, as diffusivity times the temperature's gradient */
    char *partner;              /* periodic */
    bool forces, nusselt;       /* wall: whether they are written for this group */
    struct case_notes *notes;
};

struct flow_case {
    char *path;
    struct {
        char *file; /* NULL: the box */
        yoke_box box;
    } mesh;
    struct {
        double viscosity;        /* kinematic */
        struct formula force[3]; /* on a unit of mass */
    } fluid;
    struct {
        bool solved; /* there is a [temperature] section */
        double diffusivity;
        double prandtl;                          /* 0, or what the diffusivity was found from */
        double gravity[3], expansion, reference; /* the buoyancy is -expansion (T - reference) gravity */
    } temperature;
    struct {
        int model;                /* enum turbulence_model */
        double constant, prandtl; /* WALE's Cw, and the turbulent Prandtl number */
    } turbulence;
    struct {
        double end;
        double step;    /* 0: chosen for stability */
        double courant; /* 0: the solver's choice */
    } time;
    struct {
        struct formula velocity[3], pressure, temperature;
    } initial;
    struct {
        double tolerance; /* 0: the solver's choice */
    } solver;
    struct {
        char *model; /* NULL: every step is solved */
        int64_t cube, frames, forecast_frames, interval, warm_up_steps,
            rest_steps; /* the coupler's options */
        bool joint_components;
        double velocity_scale, temperature_scale, temperature_offset; /* a scale of 0 is 1 */
    } forecast;
    struct {
        char *directory;
        double interval;            /* between fields; 0: only at the end */
        double sample_interval;     /* between rows of probes, forces and Nusselt numbers; 0: every step */
        double checkpoint_interval; /* 0: the solver's choice */
        int64_t snapshot_steps;     /* between snapshots; 0: none */
        char *probes;               /* the file, or NULL */
        /* A coefficient is 2 F / (velocity^2 area), and a Nusselt number the mean gradient at the wall times
         * length / temperature. Each defaults to 1, but the area in 2D to the length. */
        double reference_velocity, reference_length, reference_area, reference_temperature;
        int slice_axis;        /* 0, 1 or 2, across the slice; or NO_SLICE */
        double slice_position; /* NaN: the middle */
    } output;

    /* After flow_case_make_mesh, boundaries[g] belongs to the mesh's group g. Periodic ones have no faces. */
    int boundary_count;
    struct boundary *boundaries;
    int64_t probe_count; /* these three too are set by flow_case_make_mesh */
    double (*probe_positions)[3];
    int64_t *probe_cells;

    struct case_notes *notes; /* where each key stood, for later messages */
};

/* Free the case whether or not this succeeds. Its paths are ready to open. */
yoke_status flow_case_read(const char *path, struct flow_case *flow_case);
/* Reads or builds the mesh, joins its periodic sides, gives each group its condition and finds the probes. */
yoke_status flow_case_make_mesh(struct flow_case *flow_case, yoke_mesh **mesh);
void flow_case_free(struct flow_case *flow_case);

#endif
