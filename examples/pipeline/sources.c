#include "sources.h"

#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

Source source_open_file(const char *path) {
    Source source = {.file = fopen(path, "rb")};
    if (!source.file)
        err(2, "%s", path);
    return source;
}

static void *play_camera(void *argument) {
    int connection = (int)(intptr_t)argument;
    pthread_setname_np(pthread_self(), "camera");
    uint16_t *frame = malloc(FRAME_BYTES);
    if (!frame)
        err(EXIT_FAILURE, "camera");
    for (unsigned pixel = 0; pixel < PIXELS; pixel++)
        frame[pixel] = (uint16_t)(pixel * 40503);
    for (int i = 0; i < CAMERA_FRAMES; i++) {
        frame[0] = (uint16_t)i; /* the first pixel numbers the frame */
        if (send(connection, frame, FRAME_BYTES, 0) != FRAME_BYTES)
            err(EXIT_FAILURE, "sending a frame");
    }
    free(frame);
    close(connection);
    return NULL;
}

Source source_open_camera(void) {
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *address = (struct sockaddr *)&loopback;
    socklen_t size = sizeof loopback;
    int listener = socket(AF_INET, SOCK_STREAM, 0), camera = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || camera < 0 || bind(listener, address, size) != 0 ||
        listen(listener, 1) != 0 || getsockname(listener, address, &size) != 0 ||
        connect(camera, address, size) != 0)
        err(EXIT_FAILURE, "connecting over loopback");
    Source source = {.socket = accept(listener, NULL, NULL)};
    close(listener);
    pthread_t thread;
    if (source.socket < 0 || pthread_create(&thread, NULL, play_camera, (void *)(intptr_t)camera))
        errx(EXIT_FAILURE, "cannot start a camera");
    pthread_detach(thread);
    return source;
}

bool source_read(const Source *source, uint16_t *frame) {
    if (source->file ? fread(frame, FRAME_BYTES, 1, source->file) == 1
                     : recv(source->socket, frame, FRAME_BYTES, MSG_WAITALL) == FRAME_BYTES)
        return true;
    if (source->file)
        fclose(source->file);
    else
        close(source->socket);
    return false;
}
