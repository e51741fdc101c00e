package replay_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replay"
)

type walker struct {
	At     replication.Vec3 `net:"position,min=-2000,max=2000,precision=0.01"`
	Health uint8
}

// crowd returns a tick of a server with no connections, in which 2,000 of 50,000 objects move.
func crowd(file io.Writer) (tick func()) {
	reg, options := new(replication.Registry), replication.ServerOptions{}
	class := must(replication.Register[walker](reg, replication.ClassOptions{}))
	if file != nil {
		must(replay.NewRecorder(file, reg, &options, replay.Options{}))
	}
	server := must(replication.NewServer(reg, options))
	var handles []replication.Handle
	for i := range 50_000 {
		h, v, err := class.Spawn(server, replication.SpawnOptions{})
		must(v, err).At = replication.Vec3{X: float32(i%223) * 7.3, Y: float32(i%227) * 7.1}
		handles = append(handles, h)
	}
	server.Tick()
	return func() {
		for i, h := range handles[:2000] {
			v := must(class.Edit(server, h))
			if v.At.X += 0.05 + float32(i%17)/100; v.At.X > 1900 {
				v.At.X = 0
			}
		}
		server.Tick()
	}
}

func BenchmarkRecord(b *testing.B) {
	for i, name := range []string{"recorder=off", "recorder=on"} {
		b.Run(name, func(b *testing.B) {
			tick := crowd([]io.Writer{nil, io.Discard}[i])
			for b.ReportAllocs(); b.Loop(); {
				tick()
			}
		})
	}
}

// BenchmarkSeek jumps between two points that are each half the usual interval past a keyframe.
func BenchmarkSeek(b *testing.B) {
	var file bytes.Buffer
	tick := crowd(&file)
	for range 750 {
		tick()
	}
	rec := open(file.Bytes())
	p := must(rec.Play(replication.NewClient(rec.Registry(), replication.ClientOptions{}), replay.PlayOptions{}))
	for i := uint32(0); b.Loop(); i++ {
		check(p.Seek(450 + i%2*300))
	}
}
