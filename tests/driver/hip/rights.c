/* rights PID: tries each way into another process's memory, and prints those that are open. It
 * changes nothing, since every call is for no bytes. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

int main(int count, char **words)
{
    char path[64];

    if (count != 2)
        return 2;

    pid_t pid = (pid_t)strtol(words[1], NULL, 10);
    (void)snprintf(path, sizeof(path), "/proc/%d/mem", pid);
    printf("rights:%s%s%s%s.\n", open(path, O_RDONLY) >= 0 ? " read" : "",
           open(path, O_WRONLY) >= 0 ? " write" : "",
           process_vm_writev(pid, NULL, 0, NULL, 0, 0) == 0 ? " process_vm_writev" : "",
           ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0 ? " attach" : "");
    return 0;
}
