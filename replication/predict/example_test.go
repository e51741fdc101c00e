package predict_test

import (
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replicationtest"
)

// The player sees each input at once, long before the server's answer, and is corrected when pushed.
func Example() {
	type Pawn struct {
		predict.Stamp
		X float32 `net:"min=-100,max=100,precision=0.01"`
	}
	type Input struct{ Right bool }
	step := func(_ *predict.Frame, p *Pawn, in Input) {
		if in.Right {
			p.X += 0.5
		}
	}

	var registry replication.Registry
	pawns, _ := replication.Register[Pawn](&registry, replication.ClassOptions{Autonomous: true})
	model, _ := predict.Register[Input](&registry, pawns)

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{})
	host, _ := predict.NewServer(game.Server, model, step, predict.ServerOptions{})
	own, _ := predict.NewClient(player.Client, model, step, predict.ClientOptions[Pawn]{})
	h, truth, _ := pawns.Spawn(game.Server, replication.SpawnOptions{Conn: player.Conn})
	game.Settle()
	player.Up.Delay, player.Down.Delay = 2, 2

	play := func(ticks int, in Input) {
		for range ticks {
			_, _ = own.Step(h, in)
			host.Step()
			game.Step()
		}
		predicted, _ := own.Get(h)
		fmt.Printf("player %v, server %v, corrections %d\n", predicted.X, truth.X, own.Stats().Corrections)
	}
	play(2, Input{Right: true})
	play(10, Input{})
	truth.X = -7
	play(10, Input{})
	// Output:
	// player 1, server 0, corrections 0
	// player 1, server 1, corrections 0
	// player -7, server -7, corrections 1
}

// A client that draws at 60 Hz sees a ball between the server's 30 Hz ticks.
func ExampleInterpolator() {
	type Ball struct{ X float32 }
	var registry replication.Registry
	balls, _ := replication.Register[Ball](&registry, replication.ClassOptions{})

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	client := game.Join(replicationtest.JoinOptions{}).Client
	clock, _ := predict.NewClock(client, predict.ClockOptions{})
	shown, _ := predict.NewInterpolator(clock, &registry, balls, predict.InterpolatorOptions[Ball]{})
	h, _, _ := balls.Spawn(game.Server, replication.SpawnOptions{})

	for frame := range 20 {
		if frame%2 == 0 {
			ball, _ := balls.Edit(game.Server, h)
			ball.X += 10
			game.Step()
		}
		clock.Update(time.Duration(frame) * time.Second / 60)
		if frame >= 17 {
			fmt.Printf("tick %.1f: %.0f\n", clock.Render(), shown.Get(h).X)
		}
	}
	// Output:
	// tick 7.5: 75
	// tick 8.0: 80
	// tick 8.5: 85
}

// The client moves its own boat. The server only checks its speed.
func ExampleRegisterTrusted() {
	type Course struct{ X float32 }
	type Boat struct {
		predict.Stamp
		Course Course
	}
	var registry replication.Registry
	boats, _ := replication.Register[Boat](&registry, replication.ClassOptions{Autonomous: true})
	trusted, _ := predict.RegisterTrusted(&registry, boats, func(b *Boat) *Course { return &b.Course })

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{})
	checker, _ := predict.NewChecker(game.Server, trusted, func(_ replication.Handle, from, to Course, ticks int) bool {
		return max(to.X-from.X, from.X-to.X) <= 2*float32(ticks)
	}, predict.ServerOptions{})
	mover, _ := predict.NewMover(player.Client, trusted)
	h, truth, _ := boats.Spawn(game.Server, replication.SpawnOptions{Conn: player.Conn})
	game.Settle()

	for _, speed := range []float32{1, 2, 50, 0, 0, 0} {
		_ = mover.Step(h, func(c *Course, corrected bool) {
			if corrected {
				fmt.Println("put back to", c.X)
			}
			c.X += speed
		})
		checker.Step()
		game.Step()
	}
	fmt.Println("the server has", truth.Course.X)
	// Output:
	// put back to 3
	// the server has 3
}
