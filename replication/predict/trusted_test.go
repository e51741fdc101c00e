package predict_test

import (
	"math"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
)

type runner struct {
	predict.Stamp
	Move stride
}

type stride struct {
	X float32 `net:"min=-10000,max=10000,precision=0.01"`
	Y float32
}

// race has one runner, who may go 1 m a tick.
type race struct {
	*wire
	truth       *runner
	handle      replication.Handle
	checker     *predict.Checker[runner, stride]
	mover       *predict.Mover[runner, stride]
	at          stride // on the client
	corrections int
}

func newRace(t *testing.T) *race {
	var r replication.Registry
	runners := must(replication.Register[runner](&r, replication.ClassOptions{Autonomous: true}))
	trusted := must(predict.RegisterTrusted(&r, runners, func(v *runner) *stride { return &v.Move }))
	link := lossy
	link.Jitter = tick
	c := &race{wire: newWire(t, &r, link, 1)}
	c.checker = must(predict.NewChecker(c.server, trusted, func(_ replication.Handle, from, to stride, ticks int) bool {
		return !(math.Abs(float64(to.X-from.X)) > float64(ticks)+0.02)
	}, predict.ServerOptions{}))
	c.mover = must(predict.NewMover(c.client, trusted))
	c.handle, c.truth, _ = runners.Spawn(c.server, replication.SpawnOptions{Conn: c.conn})
	c.run(30, 1, stride{})
	return c
}

// run moves the runner by a stride, so many times a tick.
func (c *race) run(ticks, times int, by stride) {
	for range ticks {
		c.tick(c.checker.Step, func() {
			for range times {
				_ = c.mover.Step(c.handle, func(m *stride, corrected bool) {
					if corrected {
						c.corrections++
					}
					m.X, m.Y = m.X+by.X, m.Y+by.Y
					c.at = *m
				})
			}
		})
	}
}

func (c *race) want(x float32, corrections int) {
	c.Helper()
	c.run(30, 1, stride{})
	if c.truth.Move != (stride{X: x}) || c.at != c.truth.Move || c.corrections != corrections {
		c.Errorf("the server has %v and the client %v after %d corrections, want %v after %d", c.truth.Move, c.at, c.corrections, x, corrections)
	}
}

func TestHonestMovementIsTrusted(t *testing.T) {
	c := newRace(t)
	c.run(2000, 1, stride{X: 1})
	c.want(2000, 0)
}

func TestBadMovementIsCorrectedOnce(t *testing.T) {
	for _, cheat := range []stride{{X: 50}, {Y: float32(math.NaN())}} {
		c := newRace(t)
		c.run(1, 1, cheat)
		c.want(0, 1)
		c.run(10, 1, stride{X: 1})
		c.want(10, 1)
	}
}

func TestServerTeleportReachesTheMover(t *testing.T) {
	c := newRace(t)
	c.truth.Move.X = 500
	c.want(500, 1)
}

func TestFastMoverGainsOnlyTheSlack(t *testing.T) {
	c := newRace(t)
	if c.run(300, 3, stride{X: 1}); c.truth.Move.X > 300+16 || c.corrections == 0 {
		t.Errorf("it ran %v m in 300 ticks, with %d corrections", c.truth.Move.X, c.corrections)
	}
}

func TestMoverRecoversFromABlackout(t *testing.T) {
	c := newRace(t)
	c.up.SetProfile(netsim.Profile{Loss: 1})
	c.run(100, 1, stride{X: 1})
	c.up.SetProfile(lossy)
	c.want(0, 1)
}
