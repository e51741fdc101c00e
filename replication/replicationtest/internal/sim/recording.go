package sim

import (
	"bytes"
	"hash/crc32"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
)

// recording is a run that is also recorded, and played back at its end.
type recording struct {
	file     bytes.Buffer
	recorder *replay.Recorder
	film     oracle.Film
}

func (r *run) record(o *replication.ServerOptions, d dice) {
	rec := &recording{film: oracle.Film{Unfiltered: d.chance(3)}}
	var err error
	rec.recorder, err = replay.NewRecorder(&rec.file, r.registry, o,
		replay.Options{KeyframeTicks: pick(d, -1, 7, 50, 0)})
	must(err)
	r.recording = rec
}

// playBack checks each tick of the recording against the oracle, and then that a seek gives the same as playing did.
func (r *run) playBack() {
	film := &r.recording.film
	must(r.recording.recorder.Close())
	file, err := replay.Open(bytes.NewReader(r.recording.file.Bytes()))
	must(err)
	if file.Ticks() != r.world.Tick || file.Truncated() {
		oracle.Fail(oracle.Recorded, "it has %d ticks of %d, and is truncated: %v",
			file.Ticks(), r.world.Tick, file.Truncated())
	}
	c := new(client)
	c.engine = replication.NewClient(r.registry, replication.ClientOptions{
		OnCall: func(info replication.CallInfo, args replication.Record) {
			film.Ran(info.Object, &r.calls[info.ID], r.current.calls[info.ID].read(args, true))
		},
		OnRemove: func(h replication.Handle, _ replication.Record, why replication.Reason) {
			if why == netid.TornOff {
				c.tornOff = append(c.tornOff, h)
			}
		},
		OnTravel: func(string) bool { c.release(); return true },
	})
	player, err := file.Play(c.engine, replay.PlayOptions{Unfiltered: film.Unfiltered})
	must(err)
	d := newDice(r.seed, 6)
	seeks := make([]uint32, 6)
	for i := range seeks {
		seeks[i] = d.Uint32N(r.world.Tick + 1)
	}
	sums := map[uint32]uint64{}
	for tick := uint32(1); tick <= r.world.Tick; tick++ {
		film.Playing(tick)
		must(player.Step())
		c.release()
		film.Played(tick, c.engine.Len(), func(h replication.Handle) oracle.State {
			if record, err := c.engine.Get(h); err == nil {
				return r.read(record, true)
			}
			return nil
		})
		if slices.Contains(seeks, tick) {
			sums[tick] = r.sum(c.engine, tick)
		}
	}
	for _, to := range seeks {
		from := player.Tick()
		must(player.Seek(to))
		if r.sum(c.engine, to) != sums[to] {
			oracle.Fail(oracle.Recorded, "a seek from tick %d to tick %d differs from playing up to it", from, to)
		}
	}
}

// sum is a checksum of the objects that a client has in scope in a tick, in any order.
func (r *run) sum(c *replication.Client, tick uint32) (sum uint64) {
	for _, k := range r.classes {
		for h, record := range c.Objects(k.id) {
			if r.recording.film.Hides(tick, h) {
				continue
			}
			r.read(record, true)
			sum += (uint64(h) + 1) * uint64(crc32.ChecksumIEEE(r.reader.out)|1)
		}
	}
	return sum
}
