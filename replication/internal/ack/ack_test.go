package ack

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/bitstream"
)

func TestFatesSurviveTheWire(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 1000 {
		// The server may know more than the client has heard that it does, and sequence numbers wrap on the wire.
		heard, count, loss := 1<<SeqBits-rng.Uint32N(Window), rng.Uint32N(Window), rng.Float64()
		latest, known := heard+count, heard+rng.Uint32N(count+1)
		var client, server Fates
		for seq := heard + 1; seq <= latest; seq++ {
			client.Set(seq, rng.Float64() > loss)
		}
		var w bitstream.Writer
		var r bitstream.Reader
		client.Write(&w, heard, latest)
		r.Reset(w.Bytes())
		if got := server.Read(&r, known, latest+rng.Uint32N(3)); got != latest || r.Err() != nil || server != client {
			t.Fatalf("round %d: read up to %d (%v), want %d and the same fates", round, got, r.Err(), latest)
		}
		if r.Reset(w.Bytes()); latest > known && (server.Read(&r, known, latest-1) != known || r.Err() == nil) {
			t.Fatalf("round %d: a packet that was never sent was acknowledged", round)
		}
	}
}

// pipe is both ends of a stream.
type pipe struct {
	Memory
	Sender
	to        Receiver
	sent, got [][]byte
}

// carry delivers one segment, in a packet that the receiver keeps or refuses.
func (p *pipe) carry(t *testing.T, offset uint64, data []byte, keep bool) {
	t.Helper()
	var w bitstream.Writer
	var r bitstream.Reader
	WriteSegment(&w, offset, data)
	r.Reset(w.Bytes())
	if p.to.Stage(&p.Memory, &r, MaxBacklog); r.Err() != nil {
		t.Fatal(r.Err())
	}
	for message, ok := p.to.Next(); ok; message, ok = p.to.Next() {
		if keep {
			p.got = append(p.got, bytes.Clone(message))
		}
	}
	if keep {
		p.to.Commit()
	} else {
		p.to.Abort()
	}
}

func TestStreamDeliversOnceAndInOrder(t *testing.T) {
	const delay = 5 // packets before a fate is known
	for _, repeat := range []bool{false, true} {
		var p pipe
		var fates Fates
		rng := rand.New(rand.NewPCG(2, 2))
		for seq := uint32(delay); seq < 3000 || p.Backlog() > 0; seq++ {
			if seq < 3000 && rng.IntN(12) == 0 {
				p.sent = append(p.sent, bytes.Repeat([]byte{byte(seq)}, rng.IntN(300)))
				p.Add(&p.Memory, p.sent[len(p.sent)-1])
			}
			fates.Set(seq, rng.IntN(3) != 0)
			if repeat {
				offset, data := p.Repeat(rng.IntN(200))
				p.carry(t, offset, data, fates.Delivered(seq))
				p.Advance(p.to.Arrived())
			} else {
				if offset, data, _ := p.Take(&p.Memory, rng.IntN(200), p.End(), seq); len(data) > 0 {
					p.carry(t, offset, data, fates.Delivered(seq))
				}
				p.Resolve(seq-delay, fates.Delivered(seq-delay))
			}
			if seq > 10000 || p.Acked > p.to.Arrived() {
				t.Fatalf("packet %d: %d bytes wait, %d are acknowledged and %d have arrived",
					seq, p.Backlog(), p.Acked, p.to.Arrived())
			}
		}
		if !slices.EqualFunc(p.got, p.sent, bytes.Equal) {
			t.Fatalf("repeat %v: the %d messages that arrived are not the %d sent", repeat, len(p.got), len(p.sent))
		}
	}
}

func TestBacklogIsBounded(t *testing.T) {
	var p pipe
	half := make([]byte, MaxQueued/2)
	if !p.Add(&p.Memory, half) || p.Add(&p.Memory, half) || p.Backlog() > len(half)+4 {
		t.Fatalf("the backlog is %d bytes, want one message of %d", p.Backlog(), len(half))
	}
}
