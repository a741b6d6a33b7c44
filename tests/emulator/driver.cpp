// Stands in for the CUDA driver and NVRTC, so that the GPU's kernels are tested on machines that have no card.
// It is built with FOLDER, which holds device.h, defined. EMULATED_BYTES in the environment limits its memory.

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <map>
#include <mutex>
#include <regex>
#include <string>

using std::size_t, std::string;

static std::mutex one_at_a_time;
static std::map<void*, size_t> allocations;
static void* module;
static const string CODE = FOLDER "/kernels.so";

static size_t free_bytes() {
    size_t free = getenv("EMULATED_BYTES") ? atoll(getenv("EMULATED_BYTES")) : 1 << 30;
    for (auto [_, bytes] : allocations) free -= std::min(free, bytes);
    return free;
}

#define DOES(name, parameters, ...)               \
    extern "C" int name parameters {              \
        std::lock_guard guard(one_at_a_time);     \
        __VA_ARGS__;                              \
        return 0;                                 \
    }
#define IGNORES(name) DOES(name, ())
#define GIVES_HANDLE(name) DOES(name, (void** handle), *handle = &module)
#define COPIES(name) DOES(name, (void* to, void* from, size_t bytes), memcpy(to, from, bytes))

// A kernel is called through a function that takes its arguments by address.
static bool compile(string source) {
    source = std::regex_replace(source, std::regex(R"(extern __shared__ (\w+ \w+)\[\])"), "$1[1 << 15]");
    source = std::regex_replace(source, std::regex(R"(\nKERNEL\((\w+), \w+\))"),
                                "\nextern \"C\" void run$1($1* kernel) { kernel->run(); }");
    std::ofstream(FOLDER "/kernels.cpp") << source;
    return !system("cd '" FOLDER "' && c++ -std=c++17 -O2 -ffp-contract=off -fcf-protection=none -fvisibility-inlines-hidden"
                   " -fno-semantic-interposition -shared -fPIC -include device.h kernels.cpp -o kernels.so");
}

DOES(nvrtcCreateProgram, (const char** program, const char* source), *program = source)
DOES(nvrtcCompileProgram, (const char* source), if (!std::ifstream(CODE) && !compile(source)) return 6)
DOES(nvrtcGetCUBINSize, (void*, size_t* size), *size = 1)
DOES(nvrtcGetProgramLogSize, (void*, size_t* size), *size = 1)
IGNORES(nvrtcGetCUBIN) IGNORES(nvrtcGetProgramLog) IGNORES(nvrtcDestroyProgram)

DOES(cuDeviceGetAttribute, (int* value, int attribute), {
    enum { MULTIPROCESSORS = 16, MAJOR_VERSION = 75, SHARED_BYTES = 97, HAS_POOLS = 115 };
    *value = std::map<int, int>{{MULTIPROCESSORS, 3}, {MAJOR_VERSION, 9}, {SHARED_BYTES, 1 << 17}, {HAS_POOLS, 1}}[attribute];
})
DOES(cuDeviceGet, (int* device), *device = 0)
DOES(cuGetErrorString, (int, const char** text), *text = "emulated failure")
GIVES_HANDLE(cuDevicePrimaryCtxRetain) GIVES_HANDLE(cuCtxGetCurrent) GIVES_HANDLE(cuStreamCreate) GIVES_HANDLE(cuEventCreate)
IGNORES(cuInit) IGNORES(cuDevicePrimaryCtxRelease_v2) IGNORES(cuFuncSetAttribute) IGNORES(cuStreamSynchronize)
IGNORES(cuStreamDestroy_v2) IGNORES(cuEventSynchronize) IGNORES(cuEventDestroy_v2)

DOES(cuModuleLoadData, (void** loaded), *loaded = module = dlopen(CODE.c_str(), RTLD_NOW))
DOES(cuModuleGetFunction, (void** function, void* loaded, const char* name), *function = dlsym(loaded, name))
DOES(cuLaunchKernel, (void* function, int blocks, int, int, int threads, int, int, int, void*, void** arguments),
     reinterpret_cast<void (*)(void*, void*, int, int)>(dlsym(module, "launch"))(function, arguments[0], blocks, threads))

// Fresh memory holds rubbish, as it may on a card.
DOES(cuMemAllocAsync, (void** address, size_t bytes), {
    if (bytes > free_bytes() || posix_memalign(address, 256, bytes)) return 2;
    allocations[memset(*address, 0x5a, bytes)] = bytes;
})
DOES(cuMemFreeAsync, (void* address), allocations.erase(address), free(address))
DOES(cuMemGetInfo_v2, (size_t* free, size_t* all), *all = *free = free_bytes())
DOES(cuMemHostAlloc, (void** address, size_t bytes), *address = malloc(bytes))
DOES(cuMemFreeHost, (void* address), free(address))
DOES(cuMemsetD8Async, (void* address, unsigned char byte, size_t bytes), memset(address, byte, bytes))
COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoHAsync_v2) COPIES(cuMemcpyDtoDAsync_v2)
