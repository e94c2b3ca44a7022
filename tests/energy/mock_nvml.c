/* Stands in for NVML. A GPU's counter is the file that is named after its PCI address. */
#include <yoke/status.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SUCCESS, UNINITIALISED, NOT_SUPPORTED = 3, NOT_FOUND = 6 };

static int users, devices;
static char addresses[64][32];

YOKE_API int nvmlInit_v2(void)
{
    users++;
    return SUCCESS;
}

YOKE_API int nvmlShutdown(void)
{
    users--;
    return SUCCESS;
}

YOKE_API int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
    if (users < 1)
        return UNINITIALISED;
    *device = addresses[devices++ % 64];
    snprintf(*device, sizeof *addresses, "%s", address);
    return access(address, F_OK) == 0 ? SUCCESS : NOT_FOUND;
}

YOKE_API int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules)
{
    char text[32] = "";
    FILE *file = fopen(device, "r");
    if (!file)
        return NOT_FOUND;
    *millijoules = strtoull(fgets(text, sizeof text, file) ? text : "", NULL, 10);
    fclose(file);
    return *text ? SUCCESS : NOT_SUPPORTED;
}
