package adapter

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Shell returns the arguments that run a command line in the system's shell.
func Shell(line string) []string { return []string{"cmd", "/C", line} }

// isolate passes a command line to cmd.exe as it was typed, since that program has its own rules for quotes.
func isolate(cmd *exec.Cmd) {
	if len(cmd.Args) == 3 && cmd.Args[0] == "cmd" {
		cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /S /C "` + cmd.Args[2] + `"`}
	}
}

// killAll ends a process and its descendants. Once it has been waited for, its number may be another's.
func killAll(p *os.Process) error {
	if err := p.Signal(syscall.Signal(0)); errors.Is(err, os.ErrProcessDone) || errors.Is(err, syscall.EINVAL) {
		return os.ErrProcessDone
	}
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
}
