package predict

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication"
)

// Sight is what a player had on screen as it aimed, for History.Seen to rebuild. Make it a member of
// an input or of a call's arguments. The zero Sight, which takes about a byte, stands for the present.
type Sight struct {
	// data is the clock's moment, and then a claim for each of a few objects that were drawn at another.
	// It is a string so that a Sight can be compared and copied, and costs little while it is empty.
	data string `net:"maxlen=160"`
}

const (
	// maxClaims is how many objects a Sight gives a moment of their own.
	maxClaims = 8
	// A Sight has its times in steps of 1/subticks of a tick, and its fractions in steps of 1/255.
	subticks = 16
	// maxClaimAge, in ticks, is past any History's limit. It keeps a claim within 17 bytes.
	maxClaimAge = 1 << 15
)

// span is a fraction of the way from the server's state at one moment to that at another.
type span struct{ from, to, fraction float64 }

func (s span) moment() float64 { return s.from + (s.to-s.from)*s.fraction }

// is reports whether the span gives the server's own state at a moment.
func (s span) is(moment float64) bool {
	return s.to-s.from <= 1 && math.Abs(s.moment()-moment) < 1.0/subticks
}

// claimant is an object that is not drawn as it was at the clock's moment.
type claimant struct {
	object replication.Handle
	drawn  span
	miss   float64 // its distance from the line of aim
}

// missDistance returns the distance of a point from the ray that starts at a view and goes forward.
func missDistance(aim replication.View, p replication.Vec3) float64 {
	eye, f := aim.Position, aim.Forward
	along := ((p.X-eye.X)*f.X + (p.Y-eye.Y)*f.Y + (p.Z-eye.Z)*f.Z) / (f.X*f.X + f.Y*f.Y + f.Z*f.Z)
	if !(along > 0) {
		return distance(eye, p)
	}
	return distance(replication.Vec3{X: eye.X + along*f.X, Y: eye.Y + along*f.Y, Z: eye.Z + along*f.Z}, p)
}

// Sight describes what the clock's interpolators draw now, for a shot from aim.Position along aim.Forward.
// Call it with the picture that the player aimed by: before the next Apply or Update.
//
// An object that is sent rarely, or whose update was lost, is not drawn as it was at Render. The Sight says
// how the eight such objects nearest to the line of aim are drawn. It takes about 4 bytes, and 8 for each of them.
func (c *Clock) Sight(aim replication.View) Sight {
	if c.newest == 0 {
		return Sight{}
	}
	c.claimants = c.claimants[:0]
	for _, l := range c.layers {
		c.claimants = l.appendClaims(c.claimants, aim)
	}
	slices.SortStableFunc(c.claimants, func(a, b claimant) int { return cmp.Compare(a.miss, b.miss) })
	return newSight(c.Render(), c.claimants[:min(len(c.claimants), maxClaims)])
}

func newSight(moment float64, claims []claimant) Sight {
	render := math.Round(moment * subticks)
	age := func(moment float64) int64 {
		return int64(min(max(render-math.Round(moment*subticks), -maxClaimAge*subticks), maxClaimAge*subticks))
	}
	data := binary.AppendUvarint(make([]byte, 0, 160), uint64(render))
	for _, claim := range claims {
		data = binary.AppendUvarint(data, uint64(uint32(claim.object)))
		// The top bit marks a placed object. Moving it to the bottom keeps the number short.
		data = binary.AppendUvarint(data, uint64(bits.RotateLeft32(uint32(claim.object>>32), 1)))
		data = binary.AppendVarint(data, age(claim.drawn.from))
		data = binary.AppendVarint(data, age(claim.drawn.to))
		data = append(data, byte(math.Round(claim.drawn.fraction*255)))
	}
	return Sight{string(data)}
}

// picture is a Sight that has been read. A client may have put any times in it.
type picture struct {
	render float64
	claims [maxClaims]claimant
}

// read returns a Sight's picture, or false if it is empty or malformed.
func (s Sight) read() (p picture, ok bool) {
	r := numbers{data: []byte(s.data)}
	p.render = float64(r.uvarint()) / subticks
	for i := 0; i < maxClaims && len(r.data) > 0; i++ {
		claim := &p.claims[i]
		claim.object = replication.Handle(uint32(r.uvarint()))
		claim.object |= replication.Handle(bits.RotateLeft32(uint32(r.uvarint()), -1)) << 32
		claim.drawn.from = p.render - float64(r.varint())/subticks
		claim.drawn.to = p.render - float64(r.varint())/subticks
		claim.drawn.fraction = float64(r.byte()) / 255
	}
	return p, !r.failed
}

// drawn returns how an object was drawn.
func (p *picture) drawn(h replication.Handle) span {
	for i := range p.claims {
		if p.claims[i].object == h {
			return p.claims[i].drawn
		}
	}
	return span{from: p.render, to: p.render}
}

// numbers reads the data of a Sight. After one failure it is at its end.
type numbers struct {
	data   []byte
	failed bool
}

func (r *numbers) uvarint() uint64 {
	v, n := binary.Uvarint(r.data)
	r.skip(n)
	return v
}

func (r *numbers) varint() int64 {
	v, n := binary.Varint(r.data)
	r.skip(n)
	return v
}

func (r *numbers) byte() byte {
	var v [1]byte
	r.skip(copy(v[:], r.data))
	return v[0]
}

func (r *numbers) skip(n int) {
	if n <= 0 {
		r.failed = true
		n = len(r.data)
	}
	r.data = r.data[n:]
}
