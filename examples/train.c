/* Teaches a small network to sharpen blurred frames, alone or under mpirun: train WEIGHTS.safetensors */
#include <yoke/yoke.h>

enum { SAMPLES = 256, SIZE = 16, BATCH = 32, STEPS = 200 };

static const yoke_layer layers[] = {
    {.inputs = 1, .outputs = 8, .kernel = 3, .padding = 1, .activation = YOKE_LEAKY_RELU, .slope = 0.1F},
    {.inputs = 8, .outputs = 1, .kernel = 3, .padding = 1},
};

static float blurred[SAMPLES][SIZE][SIZE], sharp[SAMPLES][SIZE][SIZE];

/* Every rank makes the same data: two bright pixels in each frame, and their halos. */
static void make_data(void)
{
    for (int spot = 0; spot < 2 * SAMPLES; spot++) {
        const int sample = spot / 2, row = 1 + spot * 5 % (SIZE - 2),
                  column = 1 + spot * spot / 7 % (SIZE - 2);
        sharp[sample][row][column] += 1;
        for (int i = -1; i <= 1; i++)
            for (int j = -1; j <= 1; j++)
                blurred[sample][row + i][column + j] += (i ? 0.5F : 1) * (j ? 0.5F : 1);
    }
}

static yoke_status train(yoke_runtime *runtime, yoke_trainer *trainer, yoke_dataset *dataset)
{
    double before, after;
    YOKE_TRY(yoke_dataset_evaluate(dataset, &before));
    yoke_status status = yoke_runtime_begin(runtime); /* the workers stay awake between steps */
    for (int step = 0; step < STEPS && status == YOKE_OK; step++) {
        int64_t batch[BATCH];
        for (int i = 0; i < BATCH; i++)
            batch[i] = (step * BATCH + i) % SAMPLES;
        status = yoke_trainer_step(trainer, dataset, batch, BATCH, 0.02 * (STEPS - step) / STEPS, NULL);
    }
    yoke_runtime_end(runtime);
    YOKE_TRY(status);
    YOKE_TRY(yoke_dataset_evaluate(dataset, &after));
    if (yoke_runtime_rank(runtime, NULL) == 0)
        printf("loss: %.3g before, %.3g after\n", before, after);
    return YOKE_OK;
}

int main(int argc, char **argv)
{
    yoke_runtime *runtime = NULL;
    yoke_network *network = NULL;
    yoke_dataset *dataset = NULL;
    yoke_trainer *trainer = NULL;
    make_data();
    yoke_status status = yoke_runtime_create(
        &(yoke_runtime_options){.scheduler = "hybrid-fuse", .join_launcher = true}, &runtime);
    if (status == YOKE_OK)
        status = yoke_network_create(runtime, layers, sizeof layers / sizeof *layers, NULL, &network);
    if (status == YOKE_OK)
        status =
            yoke_dataset_create(network, (float *)blurred, (float *)sharp, SAMPLES, SIZE, SIZE, &dataset);
    if (status == YOKE_OK)
        status = yoke_trainer_create(network, NULL, &trainer); /* Adam, and GradReduce */
    if (status == YOKE_OK)
        status = train(runtime, trainer, dataset);
    if (status == YOKE_OK)
        status = yoke_network_save(network, argc > 1 ? argv[1] : "weights.safetensors", NULL);
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_trainer_destroy(trainer);
    yoke_dataset_destroy(dataset);
    yoke_network_destroy(network);
    yoke_runtime_destroy(runtime);
    return status;
}
