#include "cpu/schedule/workers.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t offered, finished;
    unsigned threads, wanted, busy;
    worker_task *task;
    void *context;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

static _Atomic unsigned own_threads;

struct worker *workers_first(void) {
    static struct worker first;
    return &first;
}

static void *helper_main(void *worker) {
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

// Our threads block the signals that can be sent, so that the program's go to its own threads.
bool workers_start_thread(pthread_t *thread, void *(*function)(void *), void *argument) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGTRAP);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(thread, NULL, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(*thread, "warpcheck");
        own_threads++;
    }
    return started;
}

void workers_join_thread(pthread_t thread) {
    pthread_join(thread, NULL);
    own_threads--;
}

unsigned workers_thread_count(void) {
    return own_threads;
}

unsigned workers_helper_count(void) {
    return pool.threads;
}

static bool start_helper(void) {
    struct worker *worker = NEW(struct worker);
    if (workers_start_thread(&(pthread_t){0}, helper_main, worker))
        return true;
    free(worker);
    return false;
}

bool workers_must_share(void) {
    static int is_set = -1;
    return is_set < 0 ? (is_set = getenv("WARPCHECK_ALWAYS_SHARE") != NULL) : is_set;
}

void workers_offer(unsigned count, worker_task *task, void *context) {
    pthread_mutex_lock(&pool.lock);
    while (pool.threads < count && start_helper())
        pool.threads++;
    pool.task = task;
    pool.context = context;
    pool.wanted = MIN(count, pool.threads);
    pthread_cond_broadcast(&pool.offered);
    while (pool.wanted && workers_must_share()) {
        pthread_mutex_unlock(&pool.lock);
        usleep(1);
        pthread_mutex_lock(&pool.lock);
    }
    pthread_mutex_unlock(&pool.lock);
}

void workers_finish(void) {
    pthread_mutex_lock(&pool.lock);
    pool.wanted = 0;
    while (pool.busy)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}
