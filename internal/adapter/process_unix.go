//go:build !windows

package adapter

import (
	"os"
	"os/exec"
	"syscall"
)

// Shell returns the arguments that run a command line in the system's shell.
func Shell(line string) []string { return []string{"sh", "-c", line} }

// isolate gives the adapter a process group of its own, which killAll ends.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killAll(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }
