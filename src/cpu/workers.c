#include "cpu/workers.h"

#include <signal.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t offered, finished;
    unsigned threads, wanted, busy;
    worker_task *task;
    void *context;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

struct worker *workers_first(void) {
    static struct worker first;
    return &first;
}

static void *helper_main(void *worker) {
    pthread_setname_np(pthread_self(), "warpcheck");
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.wanted)
            pthread_cond_wait(&pool.offered, &pool.lock);
        pool.wanted--;
        pool.busy++;
        pthread_mutex_unlock(&pool.lock);
        pool.task(worker, pool.context);
        pthread_mutex_lock(&pool.lock);
        if (!--pool.busy)
            pthread_cond_signal(&pool.finished);
    }
    return NULL;
}

// Helpers block every signal, so that the program's go to the program's own threads.
static bool start_helper(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    struct worker *worker = NEW(struct worker);
    bool started = pthread_create(&thread, NULL, helper_main, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    else
        free(worker);
    return started;
}

void workers_offer(unsigned count, worker_task *task, void *context) {
    pthread_mutex_lock(&pool.lock);
    while (pool.threads < count && start_helper())
        pool.threads++;
    pool.task = task;
    pool.context = context;
    pool.wanted = MIN(count, pool.threads);
    pthread_cond_broadcast(&pool.offered);
    pthread_mutex_unlock(&pool.lock);
}

void workers_finish(void) {
    pthread_mutex_lock(&pool.lock);
    pool.wanted = 0;
    while (pool.busy)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}
