/* A StarPU program that links the plugin alone, and prints the policy that it gets from it. */
#include <starpu.h>
#include <yoke/split.h>

#include <stdio.h>

int main(void)
{
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.sched_policy = starpu_get_sched_lib_policy("hybrid-alpha");
    if (starpu_init(&conf) != 0)
        return 1;
    puts(starpu_sched_get_sched_policy()->policy_name);
    starpu_shutdown();
    return 0;
}
