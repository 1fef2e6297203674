#include "compile/binary.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define PREFIX "// warpwise program "
enum { FORMAT = 1, PREFIX_LENGTH = sizeof PREFIX - 1 };

static json_int_t checksum(const char *code, size_t size) {
    return (json_int_t)crc32_z(0, (const Bytef *)code, size);
}

static bool read_parameter(json_t *value, BinaryParameter *parameter) {
    int space;
    if (json_unpack(value, "{ss ss ss ss ss si}", "name", &parameter->name, "type",
                    &parameter->type, "base_type", &parameter->base_type, "qualifiers",
                    &parameter->qualifiers, "access", &parameter->access, "space", &space) != 0)
        return false;
    parameter->space = (AddressSpace)space;
    return space >= SPACE_PRIVATE && space <= SPACE_LOCAL;
}

static bool read_kernel(Arena *arena, json_t *value, BinaryKernel *kernel) {
    json_t *list;
    int required[3];
    if (json_unpack(value, "{ss ss so s[iii]}", "name", &kernel->name, "attributes",
                    &kernel->attributes, "parameters", &list, "required_size", &required[0],
                    &required[1], &required[2]) != 0)
        return false;
    kernel->parameter_count = json_array_size(list);
    for (int axis = 0; axis < 3; axis++)
        kernel->required_size[axis] = required[axis];
    BinaryParameter *parameters = arena_alloc(arena, kernel->parameter_count, sizeof *parameters);
    kernel->parameters = parameters;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        if (!parameters || !read_parameter(json_array_get(list, i), &parameters[i]))
            return false;
    return true;
}

static ww_status read_description(Binary *binary, ww_error *error) {
    int format, kind, liberties;
    json_int_t sum;
    json_t *list = NULL;
    if (json_unpack(binary->description, "{si}", "format", &format) == 0 && format > FORMAT)
        return error_set(error, WW_ERROR_INPUT, "the binary is from a later release of warpwise");
    bool valid = json_unpack(binary->description, "{si si sI s?o}", "kind", &kind, "liberties",
                             &liberties, "crc32", &sum, "kernels", &list) == 0 &&
                 kind >= BINARY_OBJECT && kind <= BINARY_EXECUTABLE &&
                 sum == checksum(binary->code, binary->code_size);
    binary->kernel_count = json_array_size(list);
    BinaryKernel *kernels = arena_alloc(&binary->arena, binary->kernel_count, sizeof *kernels);
    for (size_t i = 0; valid && i < binary->kernel_count; i++)
        valid = kernels && read_kernel(&binary->arena, json_array_get(list, i), &kernels[i]);
    if (!valid)
        return error_set(error, WW_ERROR_INPUT, "the binary is damaged");
    binary->kind = (BinaryKind)kind;
    binary->liberties = liberties;
    binary->kernels = kernels;
    return WW_OK;
}

ww_status binary_load(const void *bytes, size_t size, Binary **binary, ww_error *error) {
    const char *line_end = memchr(bytes, '\n', size);
    if (!line_end || size < PREFIX_LENGTH || memcmp(bytes, PREFIX, PREFIX_LENGTH) != 0)
        return error_set(error, WW_ERROR_INPUT, "the binary was not made by warpwise");
    Binary *result = calloc(1, sizeof *result);
    char *copy = result ? arena_alloc(&result->arena, size + 1, 1) : NULL;
    if (!copy) {
        binary_free(result);
        return error_no_memory(error);
    }
    size_t line_size = line_end + 1 - (const char *)bytes;
    result->bytes = memcpy(copy, bytes, size);
    result->size = size;
    result->code = copy + line_size;
    result->code_size = size - line_size;
    result->description = json_loadb(copy + PREFIX_LENGTH, line_size - PREFIX_LENGTH, 0, NULL);
    ww_status status = read_description(result, error);
    if (status == WW_OK)
        *binary = result;
    else
        binary_free(result);
    return status;
}

ww_status binary_create(BinaryKind kind, Liberties liberties, json_t *kernels, const char *code,
                        size_t code_size, Binary **binary, ww_error *error) {
    json_t *description =
        json_pack("{si si si sI so*}", "format", FORMAT, "kind", kind, "liberties", liberties,
                  "crc32", checksum(code, code_size), "kernels", kernels);
    char *bytes = NULL;
    size_t size;
    FILE *stream = description ? open_memstream(&bytes, &size) : NULL;
    bool written = stream && fputs(PREFIX, stream) >= 0 &&
                   json_dumpf(description, stream, JSON_COMPACT | JSON_ENSURE_ASCII) == 0 &&
                   fputc('\n', stream) >= 0 && fwrite(code, 1, code_size, stream) == code_size;
    if (stream && fclose(stream) != 0)
        written = false;
    json_decref(description);
    ww_status status = written ? binary_load(bytes, size, binary, error) : error_no_memory(error);
    free(bytes);
    return status;
}

void binary_free(Binary *binary) {
    if (!binary)
        return;
    json_decref(binary->description);
    arena_free(&binary->arena);
    free(binary);
}
