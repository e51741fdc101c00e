// Package recording turns a recording of a game into a Source.
package recording

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
)

// firstSerial keeps the serial numbers of spawned objects apart from the ids of placed ones.
const firstSerial = 1 << 31

// Options adjusts a recording.
type Options struct {
	Connections int    // keeps only that many, in order of joining (all)
	Seed        uint64 // only passed on, for the link (1)
}

// Source reads a whole recording, so that damage shows before anything is measured. It keeps data.
func Source(name string, notes []string, data []byte, o Options) (*source.Source, error) {
	rec, err := replay.Open(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if rec.Info().Client {
		return nil, errors.New("the recording was made on a client, so it lacks the rest of the world and " +
			"every view: " +
			"record on the server")
	}
	c, err := count(rec, o.Connections)
	if err != nil {
		return nil, err
	}
	info, sum := describe(rec), sha256.Sum256(data)
	info.Name, info.Hash, info.Seed = name, hex.EncodeToString(sum[:8]), cmp.Or(o.Seed, 1)
	info.Connections, info.Labels, info.Notes = c.most, c.label, append(info.Notes, notes...)
	return source.New(info, func() source.Stream { return newStream(rec, info.Classes, o.Connections) }), nil
}

func describe(rec *replay.Recording) source.Info {
	own, reg := rec.Info(), rec.Registry()
	frames := int(rec.Ticks() - own.Start)
	info := source.Info{
		Description: own.Description,
		Synthetic:   own.Synthetic,
		TickRate:    own.TickRate,
		Hysteresis:  own.Hysteresis,
		Ticks:       frames,
		Length:      frames,
		Calls:       reg.Calls(),
	}
	options := reg.Options()
	for i, descriptor := range reg.Classes() {
		o := options[i]
		info.Classes = append(info.Classes, source.Class{Class: descriptor, Filter: o.Filter, Priority: o.Priority,
			OwnerBoost: o.OwnerBoost, PollRate: o.PollRate, Dormant: o.Dormant, Autonomous: o.Autonomous})
	}
	if rec.Truncated() {
		info.Notes = append(info.Notes,
			fmt.Sprintf("the recording is cut short: it plays up to its last whole frame, tick %d", rec.Ticks()))
	}
	if len(own.Custom) > 0 {
		info.Notes = append(info.Notes,
			fmt.Sprintf("a recording cannot hold the game's own filters and prioritizers: "+
				"the defaults stand in for those of %s",
				strings.Join(own.Custom, ", ")))
	}
	return info
}

// census is what only a pass over every frame tells.
type census struct {
	most    int // connections at once
	spawned []netid.Handle
}

func count(rec *replay.Recording, keep int) (*census, error) {
	c, joined, live := new(census), 0, map[netid.ConnID]bool{}
	visit := func(e *replay.Entry) {
		switch _, placed := e.Handle.LevelID(); {
		case e.Op == observe.OpSpawn && !placed:
			c.spawned = append(c.spawned, e.Handle)
		case e.Op == observe.OpConnect:
			if joined++; keep == 0 || joined <= keep {
				live[e.Conn] = true
			}
			c.most = max(c.most, len(live))
		case e.Op == observe.OpDisconnect:
			delete(live, e.Conn)
		}
	}
	var err error
	for journal := rec.Journal(); err == nil; {
		err = journal.Next(visit)
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case rec.Ticks() == rec.Info().Start:
		return nil, errors.New("the recording has no whole frame: record at least one tick")
	case joined == 0:
		return nil, errors.New("no connection joins in the recording, so there is nothing to replicate: " +
			"record a game with players")
	case keep > joined:
		return nil, fmt.Errorf("the recording has %d connections, not %d: lower --connections", joined, keep)
	}
	return c, nil
}

// label names an object by the handle that it had in the game.
func (c *census) label(serial uint32) string {
	if i := int64(serial) - firstSerial; i >= 0 && i < int64(len(c.spawned)) {
		return c.spawned[i].String()
	}
	return netid.Placed(serial).String()
}
