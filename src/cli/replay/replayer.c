// The program in which a saved launch is replayed. warpcheck preloads the engine, which does it
// all.
extern void warpcheck_replay(const char *path) __attribute__((weak, visibility("default")));

int main(int argc, char **argv) {
    if (argc != 2 || !warpcheck_replay)
        return 2;
    warpcheck_replay(argv[1]);
    return 0;
}
