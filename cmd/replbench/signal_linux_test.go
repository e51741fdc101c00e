package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestASignalEndsAnAdapterThatHangs(t *testing.T) {
	for _, ending := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(ending.String(), func(t *testing.T) {
			if ending == syscall.SIGHUP && signal.Ignored(ending) {
				t.Skip("the tests run under nohup")
			}
			// The adapter and its child hold this pipe open for as long as either lives.
			path := filepath.Join(t.TempDir(), "alive")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			hang := `exec 3>"$ALIVE"; sleep 120 & echo started >&3; wait`
			lab := exec.CommandContext(t.Context(), "replbench", "adapter", "check", hang)
			lab.Env = append(os.Environ(), "ALIVE="+path)
			if err := lab.Start(); err != nil {
				t.Fatal(err)
			}
			alive, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer alive.Close()
			if _, err := bufio.NewReader(alive).ReadString('\n'); err != nil {
				t.Fatal(err)
			}

			if err := lab.Process.Signal(ending); err != nil {
				t.Fatal(err)
			}
			if err := lab.Wait(); lab.ProcessState.ExitCode() != exitInterrupted {
				t.Errorf("the lab ended with %v", err)
			}
			if err := alive.SetReadDeadline(time.Now().Add(30 * time.Second)); err != nil {
				t.Fatal(err)
			}
			if _, err := io.ReadAll(alive); err != nil {
				t.Errorf("a process of the adapter still runs: %v", err)
			}
		})
	}
}
