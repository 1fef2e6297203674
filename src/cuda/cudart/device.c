/* Choosing, describing and resetting the device; and streams and events with default flags. */
#include "cuda/cudart/call.h"

enum { RUNTIME_VERSION = CUDA_MAJOR == 12 ? 12090 : 13000 };

CUDA_API cudaRuntimeGetVersion(int *version) { return call_end(ANSWER(version, RUNTIME_VERSION)); }

CUDA_API cudaSetDevice(int device) { RUNTIME_CALL(device_check(device)); }

CUDA_API cudaInitDevice(int device, unsigned flags, unsigned flags_are_valid) {
    RUNTIME_CALL(flags_are_valid ? cuDevicePrimaryCtxSetFlags_v2(device, flags)
                                 : device_check(device));
}

CUDA_API cudaChooseDevice(int *device, const cudaDeviceProp *wanted) {
    RUNTIME_CALL(wanted ? ANSWER(device, 0) : cudaErrorInvalidValue);
}

/* The one device has no peer. */
CUDA_API cudaDeviceEnablePeerAccess(UNUSED int peer, UNUSED unsigned flags) {
    RUNTIME_CALL(cudaErrorInvalidDevice);
}

CUDA_API cudaDeviceDisablePeerAccess(int peer) {
    RUNTIME_CALL(peer ? cudaErrorInvalidDevice : cudaErrorPeerAccessNotEnabled);
}

static int get_flags(unsigned *flags) {
    TRY(cuCtxGetFlags(flags));
    return ANSWER(flags, *flags | CU_CTX_MAP_HOST);
}

CUDA_API cudaGetDeviceFlags(unsigned *flags) { RUNTIME_CALL(get_flags(flags)); }

int device_value(int number) {
    int value = 0;
    cuDeviceGetAttribute(&value, number, 0);
    return value;
}

static int get_properties(cudaDeviceProp *properties, int device) {
    TRY(ANSWER(properties, (cudaDeviceProp){0}));
    TRY(cuDeviceGetName(properties->name, sizeof properties->name, device));
    TRY(cuDeviceGetUuid_v2(properties->uuid, device));
#define FIELD(type, name, number) properties->name = device_value(CU_DEVICE_ATTRIBUTE_##number);
#define ARRAY(name, count, first)                                                                  \
    for (int i = 0; i < (count); i++)                                                              \
        properties->name[i] = device_value(CU_DEVICE_ATTRIBUTE_##first + i);
#define ZERO(declaration)
#include "cuda/cudart/properties.def"
    return cuDeviceTotalMem_v2(&properties->totalGlobalMem, device);
}

static int reset(void) {
    registry_reset();
    return cuDevicePrimaryCtxReset_v2(0);
}

CUDA_API cudaDeviceReset(void) { RUNTIME_CALL(reset()); }

#if CUDA_MAJOR == 12
CUDA_API cudaThreadExit(void) { RUNTIME_CALL(reset()); }

CUDA_API cudaGetDeviceProperties_v2(cudaDeviceProp *properties, int device) {
    RUNTIME_CALL(get_properties(properties, device));
}
#endif

CUDA_API cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    RUNTIME_CALL(get_properties(properties, device));
}

CUDA_API cudaGetDriverEntryPointByVersion(const char *name, void **address, unsigned version,
                                          unsigned long long flags, int *found) {
    RUNTIME_CALL(cuGetProcAddress_v2(name, address, version, flags, found));
}

CUDA_API cudaGetDriverEntryPoint(const char *name, void **address, unsigned long long flags,
                                 int *found) {
    RUNTIME_CALL(cuGetProcAddress_v2(name, address, CUDA_MAJOR * 1000, flags, found));
}

CUDA_API cudaStreamCreate(Stream **stream) { RUNTIME_CALL(cuStreamCreate(stream, 0)); }
CUDA_API cudaEventCreate(Event **event) { RUNTIME_CALL(cuEventCreate(event, 0)); }
