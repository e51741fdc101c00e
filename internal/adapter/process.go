package adapter

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Command is how to start an adapter.
type Command struct {
	// Name is the value of the engine label.
	Name string
	// Args is the program and its arguments.
	Args []string
	// Timeout is the longest wait for one reply. Zero means DefaultTimeout.
	Timeout time.Duration
}

// DefaultTimeout leaves room for an adapter that is compiled as it starts.
const DefaultTimeout = 2 * time.Minute

const (
	maxReply = 256 << 20 // bytes in one line
	tailSize = 2000      // bytes of standard error that are kept
	// exitGrace is how long a process has to end by itself once its input or output is closed.
	exitGrace = 2 * time.Second
)

// process is a running adapter, with all that it has started.
type process struct {
	ctx     context.Context
	kill    context.CancelCauseFunc
	timeout time.Duration
	cmd     *exec.Cmd
	in, out *os.File
	lines   *bufio.Scanner
	stderr  tail
	// ended is closed once the process has been waited for.
	ended chan struct{}
	// waited is how long the last request took, without encoding it or decoding its reply.
	waited time.Duration
}

var errTimeout = errors.New("timed out")

func start(ctx context.Context, c Command) (*process, error) {
	p := &process{timeout: c.Timeout, ended: make(chan struct{})}
	if p.timeout == 0 {
		p.timeout = DefaultTimeout
	}
	// These pipes are ours and not exec's, so that Wait does not close them with a reply still unread.
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		in.Close()
		return nil, err
	}
	defer stdout.Close()
	p.in, p.out = in, out
	p.lines = bufio.NewScanner(out)
	p.lines.Buffer(make([]byte, 1<<20), maxReply)
	p.lines.Split(splitLines())

	p.ctx, p.kill = context.WithCancelCause(ctx)
	context.AfterFunc(p.ctx, func() {
		in.Close()
		out.Close()
	})
	p.cmd = exec.CommandContext(p.ctx, c.Args[0], c.Args[1:]...)
	p.cmd.Stdin, p.cmd.Stdout = stdin, stdout
	p.cmd.Stderr = &p.stderr
	p.cmd.Cancel = func() error { return killAll(p.cmd.Process) }
	p.cmd.WaitDelay = exitGrace / 4
	isolate(p.cmd)
	if err := p.cmd.Start(); err != nil {
		p.kill(nil)
		return nil, fmt.Errorf("it did not start: %w", err)
	}
	go func() {
		_ = p.cmd.Wait()           // ProcessState says how it ended.
		_ = killAll(p.cmd.Process) // It fails if the adapter left nothing behind.
		close(p.ended)
	}()
	return p, nil
}

// splitLines is bufio.ScanLines without searching the start of a long line again after every read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if n, _, _ := bufio.ScanLines(data[searched:], false); n == 0 && !atEOF {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// ask sends one request, and returns its reply.
func (p *process) ask(request Request) (*Reply, error) {
	line, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	watchdog := time.AfterFunc(p.timeout, func() { p.kill(errTimeout) })
	began := time.Now()
	// A write fails if the adapter has ended, and the read then finds its last words or the end of its output.
	_, _ = p.in.Write(append(line, '\n'))
	answered := p.lines.Scan()
	p.waited = time.Since(began)
	watchdog.Stop()
	if !answered || p.lines.Err() != nil {
		return nil, p.silence(request.Do)
	}
	reply := new(Reply)
	if err := json.Unmarshal(p.lines.Bytes(), reply); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			key := strings.TrimPrefix(wrong.Field, "Engine.")
			return nil, fmt.Errorf("its reply to %q has the wrong type (%s) in %q", request.Do, wrong.Value, key)
		}
		return nil, fmt.Errorf("its reply to %q is not a JSON object of the protocol (%w); "+
			"print logs to standard error, not standard output: %.120q", request.Do, err, p.lines.Bytes())
	}
	if reply.Error != "" {
		return nil, fmt.Errorf("it refused %q: %.500s", request.Do, reply.Error)
	}
	return reply, nil
}

// silence says why a request got no reply.
func (p *process) silence(do string) error {
	switch cause := context.Cause(p.ctx); {
	case errors.Is(cause, errTimeout):
		return fmt.Errorf("it did not answer %q within %v: end each reply with a newline and flush it, "+
			"or raise the timeout", do, p.timeout)
	case cause != nil:
		return cause
	case errors.Is(p.lines.Err(), bufio.ErrTooLong):
		return fmt.Errorf("its reply to %q is past the limit of %d MiB", do, maxReply>>20)
	}
	select {
	case <-p.ended:
		return fmt.Errorf("it ended (%v) without answering %q", p.cmd.ProcessState, do)
	case <-time.After(exitGrace):
		return fmt.Errorf("it closed its standard output without answering %q", do)
	}
}

// stop closes the adapter's input, gives it a moment to end by itself, and then kills what is left.
func (p *process) stop(grace time.Duration) {
	p.in.Close()
	select {
	case <-p.ended:
	case <-time.After(grace):
	}
	p.kill(nil)
	<-p.ended
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, b...)
	t.text = t.text[max(len(t.text)-tailSize, 0):]
	return len(b), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
}
