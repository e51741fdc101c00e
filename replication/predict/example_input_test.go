package predict_test

import (
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replicationtest"
)

// The server repeats the last input in place of those that were lost. The key stays held, but fires only once.
func ExampleFrame_repeated() {
	type Soldier struct{ predict.Stamp }
	type Input struct {
		Run  bool
		Fire bool `predict:"once"`
	}
	step := func(f *predict.Frame, _ *Soldier, in Input) {
		if f.Authority {
			fmt.Printf("input %d: %+v, repeated: %v\n", f.Input, in, f.Repeated)
		}
	}
	var registry replication.Registry
	soldiers, _ := replication.Register[Soldier](&registry, replication.ClassOptions{Autonomous: true})
	model, _ := predict.Register[Input](&registry, soldiers)

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{})
	host, _ := predict.NewServer(game.Server, model, step, predict.ServerOptions{})
	game.BeforeTick = host.Step
	own, _ := predict.NewClient(player.Client, model, step, predict.ClientOptions[Soldier]{Redundancy: 1})
	me, _, _ := soldiers.Spawn(game.Server, replication.SpawnOptions{Conn: player.Conn})
	game.Settle()

	play := func(in Input, fate replicationtest.Fate) {
		player.Up.Fate = fate
		_, _ = own.Step(me, in)
		game.Step()
	}
	play(Input{Run: true, Fire: true}, replicationtest.Deliver)
	play(Input{Run: true}, replicationtest.Drop)
	play(Input{}, replicationtest.Deliver)
	// Output:
	// input 1: {Run:true Fire:true}, repeated: false
	// input 2: {Run:true Fire:false}, repeated: true
	// input 3: {Run:false Fire:false}, repeated: false
}

// A hit costs health, which is not predicted and so causes no correction. A push does, and is drawn gradually.
func ExampleClient_Drawn() {
	type Pawn struct {
		predict.Stamp
		X      float32 `net:"min=-100,max=100,precision=0.01"`
		Health int     `net:"min=0,max=100,default=100" predict:"-"`
	}
	type Input struct{ Crouch bool }
	step := func(*predict.Frame, *Pawn, Input) {}
	var registry replication.Registry
	pawns, _ := replication.Register[Pawn](&registry, replication.ClassOptions{Autonomous: true})
	model, _ := predict.Register[Input](&registry, pawns)

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{})
	host, _ := predict.NewServer(game.Server, model, step, predict.ServerOptions{})
	game.BeforeTick = host.Step
	own, _ := predict.NewClient(player.Client, model, step, predict.ClientOptions[Pawn]{Smoothing: 1})
	me, truth, _ := pawns.Spawn(game.Server, replication.SpawnOptions{Conn: player.Conn})
	game.Settle()

	play := func(ticks int) {
		for range ticks {
			_, _ = own.Step(me, Input{})
			game.Step()
			drawn, _ := own.Drawn(me)
			fmt.Printf("drawn at %v with health %d, corrections %d\n", drawn.X, drawn.Health, own.Stats().Corrections)
		}
	}
	truth.Health = 80
	play(1)
	truth.X = 4
	play(4)
	// Output:
	// drawn at 0 with health 80, corrections 0
	// drawn at 0 with health 80, corrections 1
	// drawn at 2 with health 80, corrections 1
	// drawn at 3 with health 80, corrections 1
	// drawn at 3.5 with health 80, corrections 1
}
