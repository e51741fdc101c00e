package predict_test

import (
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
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

// The server judges a shot by where its player saw the target, which has run on since.
func ExampleHistory() {
	type Deer struct {
		At replication.Vec3 `net:"position,min=-200,max=200,precision=0.01"`
	}
	type Hunter struct{ predict.Stamp }
	type Input struct {
		Fire  bool          `predict:"once"`
		Sight predict.Sight `predict:"once"`
	}
	var registry replication.Registry
	deer, _ := replication.Register[Deer](&registry, replication.ClassOptions{})
	hunters, _ := replication.Register[Hunter](&registry, replication.ClassOptions{Autonomous: true})
	model, _ := predict.Register[Input](&registry, hunters)

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{Views: []replication.View{{}}})
	player.Up.Delay, player.Down.Delay = 3, 3
	me, _, _ := hunters.Spawn(game.Server, replication.SpawnOptions{Conn: player.Conn})
	prey, truth, _ := deer.Spawn(game.Server, replication.SpawnOptions{})
	truth.At.X = 120 // So far away, it is sent in every tenth tick.

	history, _ := predict.NewHistory(game.Server, &registry, deer, predict.HistoryOptions[Deer]{})
	step := func(f *predict.Frame, _ *Hunter, in Input) {
		if in.Fire && f.Authority {
			for _, seen := range history.Seen(in.Sight) {
				fmt.Printf("the server judges it at %.1f, though it is at %.1f\n", seen.At.Y, truth.At.Y)
			}
		}
	}
	host, _ := predict.NewServer(game.Server, model, step, predict.ServerOptions{})
	game.BeforeTick = func() {
		host.Step()
		truth.At.Y += 0.2
		_ = game.Server.MarkDirty(prey)
	}

	own, _ := predict.NewClient(player.Client, model, step, predict.ClientOptions[Hunter]{})
	clock, _ := predict.NewClock(player.Client, predict.ClockOptions{})
	shown, _ := predict.NewInterpolator(clock, &registry, deer, predict.InterpolatorOptions[Deer]{})
	for tick := range 110 {
		game.Step()
		history.Record()
		clock.Update(time.Duration(tick) * time.Second / 30)
		var in Input
		if tick == 99 {
			aim := shown.Get(prey).At
			in = Input{Fire: true, Sight: clock.Sight(replication.View{Forward: aim})}
			fmt.Printf("the player fires at %.1f\n", aim.Y)
		}
		_, _ = own.Step(me, in)
	}
	// Output:
	// the player fires at 17.2
	// the server judges it at 17.2, though it is at 20.6
}

// A rocket leaves the launcher at once, and flies on when the server's own takes its place.
func ExampleProp_Spawn() {
	type Launcher struct{ predict.Stamp }
	type Rocket struct {
		predict.Origin
		X float32
	}
	type Input struct {
		Fire bool `predict:"once"`
	}
	var registry replication.Registry
	launchers, _ := replication.Register[Launcher](&registry, replication.ClassOptions{Autonomous: true})
	class, _ := replication.Register[Rocket](&registry, replication.ClassOptions{})
	model, _ := predict.Register[Input](&registry, launchers)
	rockets, _ := predict.AddProp(model, class, predict.PropOptions[Rocket]{
		Step: func(_ *predict.Frame, r *Rocket) { r.X += 2 },
	})
	step := func(f *predict.Frame, _ *Launcher, in Input) {
		if in.Fire {
			_ = rockets.Spawn(f, Rocket{X: 10})
		}
	}

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{})
	player.Up.Delay, player.Down.Delay = 1, 1
	host, _ := predict.NewServer(game.Server, model, step, predict.ServerOptions{})
	game.BeforeTick = host.Step
	own, _ := predict.NewClient(player.Client, model, step, predict.ClientOptions[Launcher]{})
	me, _, _ := launchers.Spawn(game.Server, replication.SpawnOptions{Conn: player.Conn})
	game.Settle()

	for tick := range 5 {
		_, _ = own.Step(me, Input{Fire: tick == 0})
		_, frame := own.Drawn(me)
		for h, r := range rockets.All(frame) {
			fmt.Printf("at %v, confirmed: %v\n", r.X, h != 0)
		}
		game.Step()
	}
	// Output:
	// at 12, confirmed: false
	// at 14, confirmed: false
	// at 16, confirmed: false
	// at 18, confirmed: true
	// at 20, confirmed: true
}

// A player kicks a ball that nobody owns, and sees it roll before the server has heard of the kick.
func ExampleAddProp() {
	type Player struct{ predict.Stamp }
	type Ball struct{ X, Speed float32 }
	type Input struct {
		Kick bool `predict:"once"`
	}
	var registry replication.Registry
	players, _ := replication.Register[Player](&registry, replication.ClassOptions{Autonomous: true})
	class, _ := replication.Register[Ball](&registry, replication.ClassOptions{})
	model, _ := predict.Register[Input](&registry, players)
	balls, _ := predict.AddProp(model, class, predict.PropOptions[Ball]{
		Step: func(_ *predict.Frame, b *Ball) { b.X += b.Speed },
	})
	step := func(f *predict.Frame, _ *Player, in Input) {
		for _, b := range balls.All(f) {
			if in.Kick {
				b.Speed = 1
			}
		}
	}

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{})
	player.Up.Delay, player.Down.Delay = 3, 3
	host, _ := predict.NewServer(game.Server, model, step, predict.ServerOptions{})
	game.BeforeTick = host.Step
	own, _ := predict.NewClient(player.Client, model, step, predict.ClientOptions[Player]{})
	me, _, _ := players.Spawn(game.Server, replication.SpawnOptions{Conn: player.Conn})
	_, truth, _ := class.Spawn(game.Server, replication.SpawnOptions{})
	game.Settle()

	play := func(ticks int, in Input) {
		for range ticks {
			_, _ = own.Step(me, in)
			game.Step()
		}
		_, frame := own.Drawn(me)
		for _, b := range balls.All(frame) {
			fmt.Printf("player %v, server %v, corrections %d\n", b.X, truth.X, own.Stats().Corrections)
		}
	}
	play(1, Input{Kick: true})
	play(19, Input{})
	// Output:
	// player 1, server 0, corrections 0
	// player 20, server 17, corrections 0
}

// A horn sounds when the car is drawn where it was at that tick, and not when the call arrives.
func ExampleHandleDrawn() {
	type Car struct{ X float32 }
	type Horn struct{}
	var registry replication.Registry
	cars, _ := replication.Register[Car](&registry, replication.ClassOptions{})
	horn, _ := replication.RegisterCall[Horn](&registry, replication.CallOptions{Direction: schema.Multicast})

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	client := game.Join(replicationtest.JoinOptions{}).Client
	clock, _ := predict.NewClock(client, predict.ClockOptions{})
	shown, _ := predict.NewInterpolator(clock, &registry, cars, predict.InterpolatorOptions[Car]{})
	_ = predict.HandleDrawn(clock, &registry, horn, func(info replication.CallInfo, _ *Horn) {
		newest, _ := cars.Get(client, info.Object)
		fmt.Printf("drawn at %.0f, while the newest state has %.0f\n", shown.Get(info.Object).X, newest.X)
	})

	h, _, _ := cars.Spawn(game.Server, replication.SpawnOptions{})
	for frame := range 200 {
		if frame%10 == 0 { // There are ten frames in a tick.
			car, _ := cars.Edit(game.Server, h)
			car.X++
			if car.X == 10 {
				_ = horn.Send(game.Server, h, Horn{})
			}
			game.Step()
		}
		clock.Update(time.Duration(frame) * time.Second / 300)
	}
	// Output:
	// drawn at 10, while the newest state has 12
}
