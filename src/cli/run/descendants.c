#include "cli/run/descendants.h"

#include "finding/counters.h"
#include "image/device_file.h"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef VEC(struct descendant) process_list;

struct proc_path {
    char text[32];
};

static struct proc_path proc_path(pid_t pid, const char *name) {
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

// The file reads: PID (NAME) STATE PARENT, and the name may hold anything.
static void add_process(process_list *list, pid_t pid) {
    struct text status = {0};
    text_read_file(&status, proc_path(pid, "stat").text);
    const char *name = strchr(text_string(&status), '('), *end = strrchr(text_string(&status), ')');
    if (name && end) {
        struct descendant process = {pid, (pid_t)strtol(end + strlen(") S"), NULL, 10)};
        snprintf(process.name, sizeof process.name, "%.*s", (int)(end - name - 1), name + 1);
        vec_push(list, process);
    }
    text_deinit(&status);
}

pid_t parent_of(pid_t process) {
    process_list one = {0};
    add_process(&one, process);
    pid_t parent = one.count ? one.items->parent : 0;
    vec_deinit(&one);
    return parent;
}

// As a rule we have no child, and so need look at none. One that has just ended is listed too, for
// it may have forked while we looked.
static process_list candidates(void) {
    process_list list = {0};
    bool has_children = !waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);
    DIR *folder = has_children ? opendir("/proc") : NULL;
    if (!folder)
        return list;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid)
            add_process(&list, pid);
    }
    closedir(folder);
    return list;
}

void descendants_init(struct descendants *descendants) {
    *descendants = (struct descendants){0};
    process_list all = candidates();
    EACH(process, &all)
        if (process->parent == getpid())
            vec_push(&descendants->strangers, process->pid);
    vec_deinit(&all);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static bool has_device_code(pid_t pid) {
    struct device_file file = {0};
    err_destroy(device_file_open(proc_path(pid, "exe").text, &file));
    bool has_some = file.images.count;
    device_file_close(&file);
    return has_some;
}

// A client that has closed its socket still has its table, until it calls exec. Any other process
// that has one was forked after CUDA was started, and so cannot use it.
static bool may_use_cuda(pid_t pid, const struct collector *collector) {
    struct text mappings = {0};
    text_read_file(&mappings, proc_path(pid, "maps").text);
    bool has_table = strstr(text_string(&mappings), COUNTERS_MAPPING);
    text_deinit(&mappings);
    EACH(client, &collector->clients)
        if ((*client)->pid == pid && (has_table || (*client)->socket >= 0))
            return true;
    return !has_table && has_device_code(pid);
}

static void add_children(struct descendants *descendants, const process_list *all, pid_t parent) {
    EACH(process, all) {
        bool is_ours = process->parent == parent;
        EACH(stranger, &descendants->strangers)
            is_ours &= *stranger != process->pid;
        if (is_ours)
            vec_push(&descendants->found, *process);
    }
}

void descendants_find(struct descendants *descendants, const struct collector *collector) {
    process_list all = candidates();
    descendants->found.count = 0;
    add_children(descendants, &all, getpid());
    for (size_t i = 0; i < descendants->found.count; i++)
        add_children(descendants, &all, descendants->found.items[i].pid);
    EACH(each, &descendants->found)
        each->may_use_cuda = may_use_cuda(each->pid, collector);
    vec_deinit(&all);
}

void descendants_deinit(struct descendants *descendants) {
    vec_deinit(&descendants->found);
    vec_deinit(&descendants->strangers);
}
