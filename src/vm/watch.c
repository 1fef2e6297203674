/* Hands a warp's events to the observers that watch it. */
#include "vm/warp.h"

/* NULL if observer `i` does not get this warp's events now. */
static const VmObserver *listener(const Warp *warp, unsigned i) {
    const VmObserver *observer = warp->group->run->launch->observers[i];
    bool listens = (warp->watchers >> i & 1) && (!warp->spinning_in || observer->sees_spinning);
    return listens ? observer : NULL;
}

void watch_block(Warp *warp, uint32_t block, LaneMask lanes) {
    for (unsigned i = 0; warp->watchers >> i; i++) {
        const VmObserver *observer = listener(warp, i);
        if (observer && observer->on_block &&
            !observer->on_block(warp->group->watches[i], warp->index, block, lanes))
            warp->watchers &= ~(1u << i);
    }
}

void watch_access(Warp *warp, const VmAccess *access) {
    for (unsigned i = 0; warp->watchers >> i; i++) {
        const VmObserver *observer = listener(warp, i);
        if (observer && observer->on_access)
            observer->on_access(warp->group->watches[i], access);
    }
}

void watch_sync(Warp *warp, const Site *site, LaneMask lanes, VmSyncKind kind, uint32_t object) {
    for (unsigned i = 0; warp->watchers >> i; i++) {
        const VmObserver *observer = listener(warp, i);
        if (observer && observer->on_sync)
            observer->on_sync(warp->group->watches[i],
                              &(VmSync){site->index, warp->index, lanes, kind, object});
    }
}
