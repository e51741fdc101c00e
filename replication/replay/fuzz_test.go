package replay_test

import (
	"bytes"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/internal/chunk/chunktest"
	"github.com/replbench/replbench/replication/replay"
)

// FuzzRecording reads data as a whole file, as its description or as its chunks.
// The journal and the player must agree on how far it is valid.
func FuzzRecording(f *testing.F) {
	const asFile, asInfo, asChunks = 0, 1, 2
	var info, chunks []byte
	for seed := range uint64(8) {
		file := play(f, seed, 8, 3).file
		var err error
		if info, chunks, err = chunktest.Unpack(chunk.Recording, file); err != nil || !bytes.Equal(chunktest.Pack(chunk.Recording, info, chunks), file) {
			f.Fatal("the seed does not survive unpacking:", err)
		}
		f.Add(chunks, uint8(asChunks))
	}
	f.Add(info, uint8(asInfo))
	f.Add(chunktest.Pack(chunk.Recording, info, chunks), uint8(asFile))
	f.Fuzz(func(t *testing.T, data []byte, as uint8) {
		if as == asInfo {
			data = chunktest.Pack(chunk.Recording, data, chunks)
		} else if as != asFile {
			data = chunktest.Pack(chunk.Recording, info, data)
		}
		rec, err := replay.Open(bytes.NewReader(data))
		if err != nil {
			return
		}
		valid := uint32(0)
		for j := rec.Journal(); j.Next(func(*replay.Entry) {}) == nil; {
			valid++
		}
		watching := replication.ClientOptions{OnChange: func(replication.Handle, replication.Record, replication.Record) {}}
		client := replication.NewClient(rec.Registry(), watching)
		p := must(rec.Play(client, replay.PlayOptions{}))
		for p.Step() == nil {
		}
		if p.Tick() != valid {
			t.Fatalf("the journal has %d ticks and the player %d", valid, p.Tick())
		}
		for _, tick := range []uint32{rec.Ticks() / 2, rec.Ticks()} {
			_ = p.Seek(tick) // A keyframe may be damaged.
		}
		if err := p.Seek(0); err != nil || client.Len() != 0 {
			t.Fatalf("%d objects before the first frame, %v", client.Len(), err)
		}
	})
}
