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
// Once the writer takes longer than patience, chunks gather in memory until it has caught up.
type queue struct {
	out io.Writer
	// patient makes Write wait for as long as it takes. The start of a file is written so, for its error.
	patient bool

	mu      sync.Mutex
	backlog bytes.Buffer
	drained chan struct{} // closed when the running goroutine ends; nil if there is none
	err     error
}

func (q *queue) Write(p []byte) (int, error) {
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

// add queues p. If the writer was idle, it starts the goroutine and returns the channel that marks its end.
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
	return q.drained
}

func (q *queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.backlog.Len() > 0 {
		batch := q.backlog
		q.backlog = bytes.Buffer{}
		q.mu.Unlock()
		_, err := batch.WriteTo(q.out)
		q.mu.Lock()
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
