package replay

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// patience is how long a tick waits for a writer that has kept up so far.
	patience = 5 * time.Millisecond
	// maxBacklog bounds what waits for a slow writer, in bytes. The chunk that passes it is still taken.
	maxBacklog = 64 << 20
)

// queue keeps a slow writer from holding up the game. It writes on a goroutine that runs only while there is work.
//
// While the writer keeps up, a Write has reached it by the time that it returns, so a crash loses nothing.
// Once a write has taken longer than patience, no tick waits until another has been quick.
// Chunks gather in memory meanwhile.
type queue struct {
	out io.Writer
	// patient makes Write wait for as long as it takes. The start of a file is written so, for its error.
	patient bool

	mu      sync.Mutex
	backlog bytes.Buffer
	drained chan struct{} // closed when the running goroutine ends; nil if there is none
	slow    bool          // the last write took longer than patience
	err     error
}

func (q *queue) Write(p []byte) (int, error) {
	if memory, ok := q.out.(*bytes.Buffer); ok {
		return memory.Write(p) // It is never slow, and the game may read it between ticks.
	}
	if drained := q.add(p); drained != nil {
		var timeout <-chan time.Time
		if !q.patient {
			timeout = time.After(patience)
		}
		select {
		case <-drained:
		case <-timeout:
		}
	}
	if err := q.failure(); err != nil {
		return 0, err
	}
	return len(p), nil
}

// add queues p, and starts the goroutine if the writer was idle.
// It returns the channel that marks the goroutine's end, or nil if that is not worth waiting for.
func (q *queue) add(p []byte) (drained chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil && q.backlog.Len() > maxBacklog {
		q.err = fmt.Errorf("the writer is past the limit of %d MiB behind the game", maxBacklog>>20)
	}
	if q.err != nil {
		return nil
	}
	q.backlog.Write(p)
	if q.drained != nil {
		return nil
	}
	q.drained = make(chan struct{})
	go q.drain()
	if q.slow && !q.patient {
		return nil
	}
	return q.drained
}

func (q *queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.backlog.Len() > 0 {
		batch := q.backlog
		q.backlog = bytes.Buffer{}
		q.mu.Unlock()
		start := time.Now()
		_, err := batch.WriteTo(q.out)
		slow := time.Since(start) > patience
		q.mu.Lock()
		q.slow = slow
		if err != nil {
			q.err = err
			q.backlog.Reset()
		} else if q.backlog.Len() == 0 {
			q.backlog = batch // It is empty, and its memory serves again.
		}
	}
	close(q.drained)
	q.drained = nil
}

// wait returns once the writer has been given all that was queued, or has failed.
func (q *queue) wait() {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		<-drained
	}
}

func (q *queue) failure() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.err
}
