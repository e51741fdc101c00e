package compare

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// command prepares a program to run in dir, with env added to the environment.
func command(ctx context.Context, dir string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(cmd.Environ(), env...)
	return cmd
}

// output runs a program and returns what it printed.
func output(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	return outputOf(command(ctx, dir, env, args...))
}

func outputOf(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", complaint(cmd, stdout.String(), stderr.String(), err)
	}
	return strings.TrimRight(stdout.String(), "\r\n"), nil
}

// complaint is the error of a program that failed, in its own words and on one line.
func complaint(cmd *exec.Cmd, stdout, stderr string, err error) error {
	text := stderr
	if _, failed, ok := strings.Cut(stdout, "--- FAIL"); ok {
		text = "FAIL" + failed
	} else if text == "" {
		text = stdout
	}
	text = fmt.Sprintf("%s %.400s", filepath.Base(cmd.Args[0]), strings.Join(strings.Fields(text), " "))
	return fmt.Errorf("%s: %w", strings.TrimSpace(text), err)
}
