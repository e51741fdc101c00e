package adapter

import (
	"fmt"
	"time"

	"github.com/replbench/replbench/internal/adapter/stream"
	"github.com/replbench/replbench/replication/netsim"
)

// The most that one side may send to the other in one tick.
const (
	maxDatagram  = 1472 // bytes, which fill an Ethernet frame
	maxPackets   = 4096
	maxTickBytes = 4 << 20
)

const datagramHeader = 28 // IPv4 and UDP

// endpoint is one side of a player's connection.
type endpoint interface {
	// write queues a packet, and flush sends those that are queued.
	write(data []byte)
	flush(now time.Duration)
	// read returns the next packet that has arrived. The caller may keep it.
	read(now time.Duration) (data []byte, ok bool)
	// sent returns the bytes sent since the last call: all but the headers of IP and UDP or TCP, and those.
	sent() (data, headers int)
}

// path is a player's connection.
type path struct{ server, client endpoint }

func newPath(transport string, p netsim.Profile, seed uint64, now time.Duration) path {
	if transport == Stream {
		c := stream.New(p, seed, seed+1, now)
		return path{streamEnd{&c.Server}, streamEnd{&c.Client}}
	}
	down, up := netsim.New(p, seed), netsim.New(p, seed+1)
	return path{&datagramEnd{out: down, in: up}, &datagramEnd{out: up, in: down}}
}

// load counts what one side sends in one tick.
type load struct{ packets, bytes int }

func (l *load) add(transport string, data []byte) error {
	l.packets++
	l.bytes += len(data)
	if transport == Datagrams && len(data) > maxDatagram {
		return fmt.Errorf("a datagram of %d bytes is past the limit of %d: split it, or use the transport %q",
			len(data), maxDatagram, Stream)
	}
	if l.packets > maxPackets || l.bytes > maxTickBytes {
		return fmt.Errorf("one tick's packets are past the limit of %d packets or %d MiB", maxPackets, maxTickBytes>>20)
	}
	return nil
}

type datagramEnd struct {
	out, in *netsim.Link
	queue   [][]byte
	total   load
}

func (e *datagramEnd) write(data []byte) { e.queue = append(e.queue, data) }

func (e *datagramEnd) flush(now time.Duration) {
	for _, data := range e.queue {
		e.out.Send(now, data)
		e.total.packets++
		e.total.bytes += len(data)
	}
	e.queue = e.queue[:0]
}

func (e *datagramEnd) read(now time.Duration) ([]byte, bool) {
	data, ok := e.in.Receive(now)
	return append([]byte{}, data...), ok
}

func (e *datagramEnd) sent() (data, headers int) {
	total := e.total
	e.total = load{}
	return total.bytes, total.packets * datagramHeader
}

type streamEnd struct{ *stream.End }

func (e streamEnd) write(data []byte)                     { e.Write(append([]byte{}, data...)) }
func (e streamEnd) flush(now time.Duration)               { e.Flush(now) }
func (e streamEnd) read(now time.Duration) ([]byte, bool) { return e.Read(now) }

func (e streamEnd) sent() (data, headers int) {
	data, headers = e.Data, e.Packets*stream.HeaderBytes
	e.Data, e.Packets = 0, 0
	return data, headers
}
