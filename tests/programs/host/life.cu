// Does what its arguments say, in order. Each use of "overrun" is one faulty launch.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void fill(int *cells) {
    cells[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

static cudaError_t launch(int blocks, int extra) {
    int *cells;
    if (cudaError_t error = cudaMalloc(&cells, (blocks * 64 - extra) * sizeof *cells))
        return error;
    fill<<<blocks, 64>>>(cells);
    return cudaFree(cells);
}

static volatile bool is_busy = true;

static void *keep_launching(void *) {
    while (is_busy)
        launch(256, 0);
    return nullptr;
}

// Whatever locks the other threads hold at the fork, each child's call fails and the child ends.
static void fork_while_busy() {
    pthread_t thread;
    launch(1, 0);
    pthread_create(&thread, nullptr, keep_launching, nullptr);
    for (int round = 0, status; round < 100; round++) {
        if (!fork()) {
            alarm(60);
            exit(launch(1, 0));
        }
        wait(&status);
        if (status != cudaErrorInitializationError << 8)
            printf("child: %#x\n", status);
    }
    is_busy = false;
    pthread_join(thread, nullptr);
}

// Starts "PROGRAM overrun" once in each way that there is.
static void start_children(char *self) {
    char *arguments[] = {self, (char *)"overrun", nullptr}, *none[] = {nullptr}, command[4096];
    for (int way = 0; way < 8; way++) {
        if (!vfork())
            _exit(way == 0   ? execv(self, arguments)
                  : way == 1 ? execvp(self, arguments)
                  : way == 2 ? execve(self, arguments, none)
                  : way == 3 ? execvpe(self, arguments, none)
                  : way == 4 ? execl(self, self, "overrun", nullptr)
                  : way == 5 ? execlp(self, self, "overrun", nullptr)
                  : way == 6 ? execle(self, self, "overrun", nullptr, none)
                             : fexecve(fileno(fopen(self, "r")), arguments, none));
    }
    pid_t child;
    posix_spawn(&child, self, nullptr, nullptr, arguments, none);
    posix_spawnp(&child, self, nullptr, nullptr, arguments, none);
    snprintf(command, sizeof command, "'%s' overrun", self);
    clearenv();
    system(command);
    clearenv();
    pclose(popen(command, "w"));
    while (wait(nullptr) > 0) {
    }
}

int main(int, char **argv) {
    setvbuf(stdout, nullptr, _IONBF, 0);
    for (char **word = argv + 1; *word; word++) {
        auto is = [&](const char *name) { return !strcmp(*word, name); };
        int number;
        if (is("overrun") || is("correct"))
            launch(1, is("overrun"));
        else if (is("version"))
            cudaRuntimeGetVersion(&number);
        else if (is("say"))
            printf("%d\n", getpid());
        else if (is("sleep"))
            usleep(atoi(*++word) * 1000);
        else if (is("hang"))
            pause();
        else if (is("close"))
            for (int file = 3; file < 1024; file++)
                close(file);
        else if (is("clearenv"))
            clearenv();
        else if (is("fork") && fork())
            return wait(&number), WEXITSTATUS(number);
        else if (is("daemon"))
            daemon(1, 0);
        else if (is("busy"))
            fork_while_busy();
        else if (is("children"))
            start_children(argv[0]);
        else if (is("exec"))
            execvp(word[1], word + 1);
        else if (is("_exit"))
            _exit(0);
    }
}
