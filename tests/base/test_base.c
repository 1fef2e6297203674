#include "base/arena.h"
#include "base/child.h"
#include "base/file.h"
#include "base/pool.h"
#include "base/text.h"
#include "base/vector.h"
#include "support/test.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static void arena_gives_zeroed_memory_and_refuses_overflow(void **state) {
    (void)state;
    Arena arena = {0};
    for (size_t size = 1; size < 1000000; size *= 3) {
        char *bytes = arena_alloc(&arena, size, 1);
        require(bytes);
        assert_int_equal(bytes[0] | bytes[size - 1], 0);
        memset(bytes, 1, size);
    }
    assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
    arena_free(&arena);
}

static void vector_keeps_its_items_as_it_grows(void **state) {
    (void)state;
    VECTOR(int) squares = {0};
    for (int i = 0; i < 1000; i++)
        require(vector_push(&squares, i * i));
    assert_int_equal(squares.items[999], 998001);
    free(squares.items);
}

static void mark_worker(void *context, unsigned worker, unsigned workers) {
    atomic_fetch_add((atomic_uint *)context, workers << (4 * worker));
}

static bool three_workers_run(void) {
    atomic_uint marks = 0;
    pool_run(3, mark_worker, &marks);
    return marks == 0x333;
}

static void pool_runs_each_worker_once_also_after_fork(void **state) {
    (void)state;
    for (int round = 0; round < 100; round++)
        assert_true(three_workers_run());
    pid_t child = fork();
    if (child == 0)
        _exit(!three_workers_run());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void discarded_output_leaves_the_old_file(void **state) {
    (void)state;
    char path[] = "/tmp/warpwise-test-XXXXXX";
    close(mkstemp(path));
    assert_int_equal(file_write_json(path, json_array(), NULL), WW_OK);
    OutputFile file;
    require(output_open(&file, path, NULL) == WW_OK);
    fputs("half", file.stream);
    output_discard(&file);

    char *text;
    require(file_read(path, 100, &text, NULL, NULL) == WW_OK);
    assert_string_equal(text, "[]\n");
    free(text);
    assert_int_equal(file_read(path, 2, &text, NULL, NULL), WW_ERROR_LIMIT);
    unlink(path);
}

static void a_full_disk_is_reported(void **state) {
    (void)state;
    ww_error error;
    assert_int_equal(file_write_json("/dev/full", json_array(), &error), WW_ERROR_SYSTEM);
    assert_contains(error.message, "/dev/full: No space left");
}

static bool enter_folder(const void *path) { return chdir(path) == 0; }

TEST_CASE(a_child_gives_its_status_or_why_it_cannot_run) {
    const char *command[] = {"sh", "-c", "test $PWD = /dev && exit 7", NULL};
    pid_t child = child_start(command, SIGKILL, enter_folder, "/dev");
    require(child > 0);
    assert_int_equal(WEXITSTATUS(child_wait(child)), 7);
    require(!child_start(command, SIGKILL, enter_folder, "/dev/null"));
    assert_int_equal(errno, ENOTDIR);
    require(!child_start((const char *[]){"./absent", NULL}, SIGKILL, enter_folder, "/dev"));
    assert_int_equal(errno, ENOENT);
}

TEST_CASE(text_stays_text_in_markup) {
    char written[64] = "";
    FILE *stream = fmemopen(written, sizeof written, "w");
    require(stream);
    text_write_markup("<a b='\"&'>\t\1\xe9\r\n", stream);
    fclose(stream);
    assert_string_equal(written, "&#60;a b=&#39;&#34;&#38;&#39;&#62;\t ?\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_gives_zeroed_memory_and_refuses_overflow),
        cmocka_unit_test(vector_keeps_its_items_as_it_grows),
        cmocka_unit_test(pool_runs_each_worker_once_also_after_fork),
        cmocka_unit_test(discarded_output_leaves_the_old_file),
        cmocka_unit_test(a_full_disk_is_reported),
        cmocka_unit_test(a_child_gives_its_status_or_why_it_cannot_run),
        cmocka_unit_test(text_stays_text_in_markup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
