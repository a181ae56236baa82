/* SPDX-License-Identifier: MIT
 * Finds libbpf's functions by name. */
#include "record/sources/libbpf.h"

#include <dlfcn.h>

struct libbpf libbpf;

static bool open_library(void)
{
#ifdef WHET_STATIC
#define TAKE(name) .name = (name),
    libbpf = (struct libbpf){LIBBPF_FUNCTIONS(TAKE)};
    return true;
#else
#define LOOK_UP(name) (libbpf.name = dlsym(library, #name)) &&
    void *library = dlopen("libbpf.so.1", RTLD_LAZY | RTLD_LOCAL);
    return library && LIBBPF_FUNCTIONS(LOOK_UP) true;
#endif
}

struct bpf_object *libbpf_load(whet_bytes compiled)
{
    if (compiled.size == 0 || !open_library())
        return NULL;
    libbpf.libbpf_set_print(NULL);
    struct bpf_object *object = libbpf.bpf_object__open_mem(compiled.data, compiled.size, NULL);
    if (!object || libbpf.bpf_object__load(object) == 0)
        return object;
    libbpf.bpf_object__close(object);
    return NULL;
}
