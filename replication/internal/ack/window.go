// Package ack is the delivery layer: which packets arrived, and reliable streams
// of bytes on top of that.
//
// A client drops any packet older than its newest, so once it has seen packet n
// the fate of every earlier one is final, and it reports them all. The server
// therefore needs no loss timer, and both sides know exactly which updates each
// acknowledgement covers.
package ack

import (
	"errors"

	"github.com/replbench/replbench/replication/bitstream"
)

// Window is the most packets that can await their fate. A server whose window is
// full sends only probes, which bounds what a client that never acks can cost.
const Window = 1024

// SeqBits is the width of a sequence number on the wire.
const SeqBits = 16

// Fates records, for the last Window sequence numbers, which packets arrived.
type Fates [Window / 64]uint64

// Delivered reports whether a packet arrived.
func (f *Fates) Delivered(seq uint32) bool { return f[seq%Window/64]>>(seq%64)&1 != 0 }

// Set records the fate of a packet.
func (f *Fates) Set(seq uint32, delivered bool) {
	f[seq%Window/64] &^= 1 << (seq % 64)
	if delivered {
		f[seq%Window/64] |= 1 << (seq % 64)
	}
}

// Write reports the packets after known up to latest, newest first, as runs of one fate.
func (f *Fates) Write(w *bitstream.Writer, known, latest uint32) {
	w.WriteBits(uint64(latest), SeqBits)
	w.WriteUint(latest - known)
	if latest != known {
		w.WriteBool(f.Delivered(latest))
	}
	for seq := latest; seq != known; {
		first, fate := seq, f.Delivered(seq)
		for seq != known && f.Delivered(seq) == fate {
			seq--
		}
		w.WriteUint(first - seq - 1)
	}
}

var errFates = errors.New("the acknowledgement does not match the packets sent")

// Read reads a report for a server that knows the fates up to known and has sent
// up to sent. It returns the newest packet covered.
func (f *Fates) Read(r *bitstream.Reader, known, sent uint32) (latest uint32) {
	latest = known + uint32(uint16(r.ReadBits(SeqBits))-uint16(known))
	left := r.ReadUint()
	if latest-known > sent-known || left < latest-known || left > Window {
		r.Fail(errFates)
		return known
	}
	fate := left > 0 && r.ReadBool()
	for seq := latest; left > 0; fate = !fate {
		run := r.ReadUint()
		if run >= left || r.Err() != nil {
			r.Fail(errFates)
			return known
		}
		for range run + 1 {
			f.Set(seq, fate)
			seq--
		}
		left -= run + 1
	}
	return latest
}
