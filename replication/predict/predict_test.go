package predict_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
)

// pawn has a field of each sort that rollback must handle, and a step that is sensitive to all of them.
type pawn struct {
	predict.Stamp
	Position replication.Vec3 `net:"position,min=-4000,max=4000,precision=0.01"`
	Velocity replication.Vec3 `net:"min=-50,max=50,precision=0.01"`
	Yaw      float32          `net:"angle,bits=9"`
	Tilt     replication.Quat `net:"bits=6"`
	Stamina  int              `net:"min=0,max=100"`
	Trail    []float32        `net:"maxlen=3,min=-4000,max=4000,precision=0.1"`
	Pose     uint8            `net:"cond=SkipOwner"`
	Echo     []float32        `net:"cond=Never"`
	strides  int              `net:"-"`
}

type gun struct {
	predict.Stamp
	Heat float32 `net:"min=0,max=1000,precision=0.1"`
	Ammo int     `net:"min=0,max=30000,default=20000"`
}

type input struct {
	Push replication.Vec2 `net:"min=-1,max=1,precision=0.1"`
	Turn float32          `net:"min=-30,max=30,precision=0.5"`
	Fire bool
}

func (in *input) Validate() error {
	if in.Turn < -25 {
		return errors.New("too sharp a turn")
	}
	return nil
}

// match predicts one pawn with one gun, and keeps each side's state after each input.
type match struct {
	*wire
	registry  *replication.Registry
	pawns     *replication.Class[pawn]
	guns      *replication.Class[gun]
	gun       *predict.Part[gun]
	pawn, arm replication.Handle
	host      *predict.Server[pawn, input]
	own       *predict.Client[pawn, input]
	random    *rand.Rand

	// By the input's number: on the server, and as first shown to the player.
	truth, shown map[uint32]string
	newest       uint32
	ticks        int
}

func (m *match) step(f *predict.Frame, p *pawn, in input) {
	p.Velocity.X = p.Velocity.X*0.93 + in.Push.X*0.777
	p.Velocity.Y = p.Velocity.Y*0.93 + in.Push.Y*0.777
	p.Position.X += p.Velocity.X / 30
	p.Position.Y += p.Velocity.Y / 30
	p.Yaw += in.Turn * 1.01
	// Two components are always equal, where quantizing is least stable.
	sin, cos := math.Sincos(math.Asin(float64(p.Tilt.Z))*0.5 + float64(in.Turn)/40)
	p.Tilt = replication.Quat{X: float32(cos / math.Sqrt2), Y: float32(cos / math.Sqrt2), Z: float32(sin)}
	p.Stamina += int(in.Turn) // It passes both ends of its range.
	p.Pose++
	if len(p.Echo) == 0 {
		p.Echo = make([]float32, 1)
	}
	p.Velocity.Y, p.Echo[0] = p.Velocity.Y+p.Echo[0], in.Push.X
	if p.strides++; p.strides%4 == 0 {
		p.Trail = append(p.Trail[:copy(p.Trail, p.Trail[len(p.Trail)/3:])], p.Position.X+float32(p.Pose))
	}
	for _, g := range m.gun.All(f) {
		if g.Heat *= 0.9; in.Fire {
			g.Heat, g.Ammo = g.Heat+7.77, g.Ammo-1
			p.Velocity.X -= g.Heat / 100
		}
	}
	if m.truth == nil || f.Replay {
		return
	}
	if state := fmt.Sprint(p.Position, p.Velocity, p.Yaw, p.Tilt, p.Stamina, p.Trail, m.gun.Of(f).state()); f.Authority {
		m.truth[f.Input] = state
	} else {
		m.shown[f.Input], m.newest = state, f.Input
	}
}

func (g *gun) state() string {
	if g == nil {
		return "unarmed"
	}
	return fmt.Sprint(g.Heat, g.Ammo)
}

func newMatch(t testing.TB, link netsim.Profile, seed uint64, o predict.ClientOptions[pawn]) *match {
	var r replication.Registry
	m := &match{registry: &r, random: rand.New(rand.NewPCG(seed, 1)), truth: map[uint32]string{}, shown: map[uint32]string{}}
	m.pawns = must(replication.Register[pawn](&r, replication.ClassOptions{Autonomous: true}))
	m.guns = must(replication.Register[gun](&r, replication.ClassOptions{}))
	model := must(predict.Register[input](&r, m.pawns))
	m.gun = must(predict.AddPart(model, m.guns))
	m.wire = newWire(t, &r, link, seed)
	m.host = must(predict.NewServer(m.server, model, m.step, predict.ServerOptions{}))
	m.own = must(predict.NewClient(m.client, model, m.step, o))
	var err error
	m.pawn, _, err = m.pawns.Spawn(m.server, replication.SpawnOptions{Conn: m.conn})
	check(t, err)
	m.arm, _, err = m.guns.Spawn(m.server, replication.SpawnOptions{Root: m.pawn})
	check(t, err)
	return m
}

func (m *match) control() {
	r := m.random
	in := input{replication.Vec2{X: r.Float32()*2 - 1, Y: r.Float32()*2 - 1}, r.Float32()*40 - 20, r.IntN(3) == 0}
	if _, err := m.own.Step(m.pawn, in); !errors.Is(err, predict.ErrNotAutonomous) {
		check(m, err)
	}
}

func (m *match) run(ticks int) {
	for range ticks {
		m.ticks++
		m.tick(m.host.Step, m.control)
	}
}

// agrees checks that from an input on, the player was shown what the server then computed.
func (m *match) agrees(from uint32) {
	m.Helper()
	n := from
	for ; m.truth[n] != ""; n++ {
		if m.shown[n] != m.truth[n] {
			m.Fatalf("input %d:\nshown %s\ntruth %s", n, m.shown[n], m.truth[n])
		}
	}
	if n < from+10 {
		m.Fatalf("the server ran only %d inputs from %d on", n-from, from)
	}
}

var lossy = netsim.Profile{RTT: 150 * time.Millisecond, Loss: 0.05}

func TestAgreementNeedsNoCorrection(t *testing.T) {
	jittery := lossy
	jittery.Jitter, jittery.Duplicate = 30*time.Millisecond, 0.02
	for seed, link := range []netsim.Profile{{}, lossy, lossy, jittery} {
		m := newMatch(t, link, uint64(seed), predict.ClientOptions[pawn]{})
		m.run(1500)
		m.agrees(1)
		if own, host := m.own.Stats(), m.host.Stats(); own.Corrections+own.Held+host.Lost+host.Dropped+host.Idle > 0 || host.Steps < 1450 {
			t.Errorf("%+v: client %+v, server %+v", link, own, host)
		}
	}
}

func TestCorrectedOnlyWhenEveryCopyIsLost(t *testing.T) {
	for _, copies := range []int{1, 2} {
		var m *match
		var lost, corrected []uint32 // the inputs, and the newest at each correction
		m = newMatch(t, lossy, 7, predict.ClientOptions[pawn]{Redundancy: copies,
			OnCorrect: func(replication.Handle, *pawn, *pawn) { corrected = append(corrected, m.newest) }})
		m.up.SetProfile(netsim.Profile{RTT: lossy.RTT})
		run := 0
		m.lose = func() bool {
			if m.newest == 0 || m.ticks > 5000 || m.random.Float64() >= lossy.Loss {
				run = 0
				return false
			}
			if run++; run >= copies {
				lost = append(lost, m.newest-uint32(copies)+1)
			}
			return true
		}
		m.run(5050)
		if len(corrected) == 0 || len(corrected) > len(lost) || int(m.host.Stats().Lost) != len(lost) {
			t.Errorf("%d copies: %d inputs lost, %d corrections, server %+v", copies, len(lost), len(corrected), m.host.Stats())
		}
		for _, at := range corrected {
			if !slices.ContainsFunc(lost, func(n uint32) bool { return n <= at && at <= n+12 }) {
				t.Fatalf("%d copies: a correction at input %d follows no loss", copies, at)
			}
		}
	}
}

func TestPushSettlesWithinARoundTripAndTwoTicks(t *testing.T) {
	bound := int((lossy.RTT + 2*tick) / tick)
	for seed := range uint64(40) {
		var jump float32
		m := newMatch(t, lossy, seed, predict.ClientOptions[pawn]{
			OnCorrect: func(_ replication.Handle, before, now *pawn) { jump = now.Position.Y - before.Position.Y }})
		m.run(60)
		if seed%2 == 0 {
			must(m.pawns.Edit(m.server, m.pawn)).Velocity.Y += 12.3456
		} else {
			must(m.guns.Edit(m.server, m.arm)).Heat += 55.555
		}
		m.run(bound)
		settled := m.newest
		m.run(40)
		m.agrees(settled)
		if stats := m.own.Stats(); stats.Corrections != 1 || stats.Replayed == 0 || seed%2 == 0 && jump < 1 {
			t.Fatalf("seed %d: %+v, and a jump of %v", seed, stats, jump)
		}
	}
}

func TestClientObjectKeepsTheServersValues(t *testing.T) {
	m := newMatch(t, lossy, 1, predict.ClientOptions[pawn]{})
	sent := map[uint32]replication.Vec3{}
	for range 100 {
		m.run(1)
		sent[m.server.Stats().Tick] = must(m.pawns.Get(m.server, m.pawn)).Position
	}
	held := must(m.pawns.Get(m.client, m.pawn))
	predicted, frame := m.own.Get(m.pawn)
	if math.Abs(float64(held.Position.X-sent[m.client.StateTick(m.pawn)].X)) > 0.0051 || predicted.Position == held.Position || m.gun.Of(frame) == nil {
		t.Errorf("the client holds %v and predicts %v", held.Position, predicted.Position)
	}
}

func TestPartsComeAndGo(t *testing.T) {
	m := newMatch(t, lossy, 3, predict.ClientOptions[pawn]{})
	for i, change := range []func(){
		func() { _, _, _ = m.guns.Spawn(m.server, replication.SpawnOptions{Root: m.pawn}) },
		func() { check(t, m.server.Destroy(m.arm)) },
	} {
		m.run(200)
		change()
		m.run(20)
		from, before := m.newest, m.own.Stats().Corrections
		m.run(200)
		m.agrees(from)
		_, frame := m.own.Get(m.pawn)
		guns := 0
		for range m.gun.All(frame) {
			guns++
		}
		if guns != 2-i || m.own.Stats().Corrections != before {
			t.Errorf("change %d: %d guns, and %+v after %d corrections", i, guns, m.own.Stats(), before)
		}
	}
}

// With small packets and a crowd between them, a pawn and its gun are lost separately.
func TestRootAndPartInDifferentPackets(t *testing.T) {
	m := newMatch(t, lossy, 4, predict.ClientOptions[pawn]{})
	check(t, m.server.SetPacketSize(m.conn, 256))
	check(t, m.server.Destroy(m.arm))
	var crowd []replication.Handle
	for range 80 {
		h, _, _ := m.guns.Spawn(m.server, replication.SpawnOptions{})
		crowd = append(crowd, h)
	}
	m.run(20)
	m.arm, _, _ = m.guns.Spawn(m.server, replication.SpawnOptions{Root: m.pawn})
	m.run(30)
	before, split, pushes := m.own.Stats().Corrections, 0, 0
	stir := func() {
		for _, h := range crowd {
			*must(m.guns.Edit(m.server, h)) = gun{Heat: m.random.Float32() * 1000, Ammo: m.random.IntN(30000)}
		}
	}
	push := func() {
		must(m.guns.Edit(m.server, m.arm)).Heat += 20
		must(m.pawns.Edit(m.server, m.pawn)).Velocity.Y++
		pushes++
	}
	for tick := range 1000 {
		if stir(); tick%50 == 0 {
			push()
		}
		if m.run(1); m.client.StateTick(m.pawn) != m.client.StateTick(m.arm) {
			split++
		}
	}
	m.agrees(m.newest - 30)
	if got := int(m.own.Stats().Corrections - before); split < 20 || got < pushes || got > 2*pushes {
		t.Errorf("%d corrections for %d pushes, with the two apart in %d ticks", got, pushes, split)
	}

	// With jitter the two can be wrong at different inputs in one frame. One replay must mend both.
	m.down.SetProfile(netsim.Profile{RTT: lossy.RTT, Jitter: tick, Loss: 0.2})
	for range 300 {
		stir()
		push()
		m.run(1)
		before = m.own.Stats().Corrections
		if m.own.Get(m.pawn); m.own.Stats().Corrections != before {
			t.Fatal("one state caused two corrections")
		}
	}
}

func TestAnyNumberingIsBounded(t *testing.T) {
	m := newMatch(t, netsim.Profile{}, 1, predict.ClientOptions[pawn]{})
	m.run(5)
	args, first := must(m.registry.NewArgs(0)), int64(0)
	for ticks := uint64(6); ticks < 500; ticks++ {
		m.tick(m.host.Step, func() {
			for range m.random.IntN(4) {
				first += []int64{-20, 1, 10, 40, 1<<31 - 1, 1 << 31}[m.random.IntN(6)]
				args.SetInt(0, first&math.MaxUint32)
				args.SetLen(1, m.random.IntN(33))
				check(t, m.client.Call(0, m.pawn, args))
			}
		})
		if steps := m.host.Stats().Steps; steps > ticks {
			t.Fatalf("%d steps in %d ticks", steps, ticks)
		}
	}
	if m.host.Stats().Steps < 100 {
		t.Errorf("server %+v", m.host.Stats())
	}
}

func TestRecoversFromAnyLink(t *testing.T) {
	for seed, link := range []netsim.Profile{must(netsim.Preset("hostile")), {Loss: 1}} {
		m := newMatch(t, lossy, uint64(seed), predict.ClientOptions[pawn]{})
		m.run(50)
		m.down.SetProfile(link)
		m.up.SetProfile(link)
		m.run(600)
		if link.Loss == 1 && (m.host.Stats().Idle < 500 || m.own.Stats().Held < 400) {
			t.Errorf("in a blackout: server %+v, client %+v", m.host.Stats(), m.own.Stats())
		}
		m.down.SetProfile(lossy)
		m.up.SetProfile(lossy)
		m.run(200)
		// The trail follows from fields that the owner is never sent, so no correction can mend it.
		position := func(state string) string { return state[:strings.Index(state, "}")] }
		for n := m.newest - 100; n < m.newest-20; n++ {
			if position(m.shown[n]) != position(m.truth[n]) {
				t.Fatalf("%+v: input %d:\nshown %s\ntruth %s", link, n, m.shown[n], m.truth[n])
			}
		}
	}
}

func TestFastClientGainsNothing(t *testing.T) {
	m := newMatch(t, netsim.Profile{RTT: lossy.RTT}, 1, predict.ClientOptions[pawn]{Redundancy: 32})
	for ticks := uint64(1); ticks <= 600; ticks++ {
		m.tick(m.host.Step, func() {
			for range 10 {
				m.control()
			}
		})
		if steps := m.host.Stats().Steps; steps > ticks {
			t.Fatalf("%d steps in %d ticks", steps, ticks)
		}
	}
	if stats := m.host.Stats(); stats.Dropped == 0 || stats.Steps < 550 {
		t.Errorf("server %+v", stats)
	}
}

func TestHoardedTicksAreBounded(t *testing.T) {
	m := newMatch(t, netsim.Profile{}, 1, predict.ClientOptions[pawn]{Redundancy: 32})
	for range 100 {
		m.tick(m.host.Step, func() {})
	}
	m.tick(m.host.Step, func() {
		for range 30 {
			m.control()
		}
	})
	if m.tick(m.host.Step, func() {}); m.host.Stats().Steps != 16 {
		t.Errorf("server %+v, want as many steps as the slack", m.host.Stats())
	}
}

func TestDriftingClocksCauseNoCorrection(t *testing.T) {
	for _, extra := range []int{-1, 1} { // inputs in a hundred ticks
		m := newMatch(t, lossy, 5, predict.ClientOptions[pawn]{})
		for range 60 {
			m.run(99)
			m.tick(m.host.Step, func() {
				for range 1 + extra {
					m.control()
				}
			})
		}
		m.agrees(1)
		if own := m.own.Stats(); own.Corrections > 0 || own.Steps > m.host.Stats().Steps+8 || (own.Held > 0) != (extra > 0) {
			t.Errorf("drift %d%%: client %+v, server %+v", extra, own, m.host.Stats())
		}
	}
}

func TestOnlyAnAutonomousOwnerDrives(t *testing.T) {
	for name, set := range map[string]func(m *match, on bool) error{
		"autonomy": func(m *match, on bool) error { return m.server.SetAutonomous(m.pawn, on) },
		"owner": func(m *match, on bool) error {
			if on {
				return m.server.SetOwnerConn(m.pawn, m.conn)
			}
			return m.server.SetOwnerConn(m.pawn, 0)
		},
	} {
		m := newMatch(t, netsim.Profile{RTT: lossy.RTT}, 1, predict.ClientOptions[pawn]{})
		m.run(50)
		check(t, set(m, false))
		steps := m.host.Stats().Steps
		m.run(50)
		if _, err := m.own.Step(m.pawn, input{}); m.host.Stats().Steps != steps || !errors.Is(err, predict.ErrNotAutonomous) {
			t.Errorf("%s: %d more steps, and error %v", name, m.host.Stats().Steps-steps, err)
		}
		check(t, set(m, true))
		if m.run(50); m.host.Stats().Steps < steps+40 {
			t.Errorf("%s: it was not driven again: %+v", name, m.host.Stats())
		}
	}
}

func TestPredictionGoesOnAfterTravel(t *testing.T) {
	m := newMatch(t, lossy, 1, predict.ClientOptions[pawn]{})
	m.run(50)
	check(t, m.server.Travel("next", m.pawn))
	m.run(40)
	from := m.newest
	m.run(60)
	m.agrees(from)
	check(t, m.server.Travel("last"))
	m.run(40)
	if p, _ := m.own.Get(m.pawn); p != nil {
		t.Error("a pawn that was left behind is still predicted")
	}
}

func TestStepMayDestroyItsObject(t *testing.T) {
	var r replication.Registry
	pawns := must(replication.Register[pawn](&r, replication.ClassOptions{Autonomous: true}))
	model := must(predict.Register[input](&r, pawns))
	server := must(replication.NewServer(&r, replication.ServerOptions{}))
	client, conn, err := server.Local(replication.ClientOptions{})
	check(t, err)
	host := must(predict.NewServer(server, model, func(f *predict.Frame, _ *pawn, _ input) { check(t, server.Destroy(f.Object)) }, predict.ServerOptions{}))
	own := must(predict.NewClient(client, model, func(*predict.Frame, *pawn, input) {}, predict.ClientOptions[pawn]{}))
	h, _, _ := pawns.Spawn(server, replication.SpawnOptions{Conn: conn})
	for range 5 {
		host.Step()
		server.Tick()
	}
	must(own.Step(h, input{}))
	must(own.Step(h, input{}))
	if host.Step(); host.Stats().Steps != 1 {
		t.Errorf("server %+v", host.Stats())
	}
}

func TestInvalidInputIsNotTaken(t *testing.T) {
	m := newMatch(t, netsim.Profile{}, 1, predict.ClientOptions[pawn]{})
	m.run(10)
	if taken, err := m.own.Step(m.pawn, input{Turn: -29}); taken || !errors.Is(err, replication.ErrRefused) {
		t.Errorf("got %v, %v", taken, err)
	}
	m.run(30)
	m.agrees(1)
}

func TestRegistrationErrors(t *testing.T) {
	type unstamped struct {
		predict.Stamp `net:"-"`
		N             int
	}
	var r replication.Registry
	pawns := must(replication.Register[pawn](&r, replication.ClassOptions{}))
	guns := must(replication.Register[gun](&r, replication.ClassOptions{}))
	bare := must(replication.Register[unstamped](&r, replication.ClassOptions{}))
	model := must(predict.Register[input](&r, pawns))
	must(predict.AddPart(model, guns))
	want := func(text string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), text) {
				t.Errorf("got %v, want %q", err, text)
			}
		}
	}
	want("fixed size")(predict.Register[struct{ Keys []byte }](&r, guns))
	want("leaves out its predict.Stamp")(predict.Register[input](&r, bare))
	want("another registry")(predict.Register[input](new(replication.Registry), pawns))
	want("add it once")(predict.AddPart(model, guns))
	want("already registered")(predict.RegisterTrusted(&r, pawns, func(p *pawn) *replication.Vec3 { return &p.Position }))
	w := newWire(t, &r, netsim.Profile{}, 1)
	want("1 to 32")(predict.NewClient(w.client, model, nil, predict.ClientOptions[pawn]{Redundancy: 33}))
	want("1 to 100")(predict.NewServer(w.server, model, nil, predict.ServerOptions{Slack: -1}))
	want("tick rate")(predict.NewClock(w.client, predict.ClockOptions{TickRate: math.NaN()}))
	must(predict.NewServer(w.server, model, nil, predict.ServerOptions{}))
	want("in use")(predict.AddPart(model, pawns))
}

// BenchmarkPredict is a client's Step for a pawn and its gun, at a round trip of 150 ms.
func BenchmarkPredict(b *testing.B) {
	for _, corrected := range []bool{false, true} {
		b.Run(fmt.Sprint("corrected=", corrected), func(b *testing.B) {
			m := newMatch(b, netsim.Profile{RTT: lossy.RTT}, 1, predict.ClientOptions[pawn]{})
			m.truth = nil
			m.run(300)
			// The engine runs between the steps, so they are timed one by one.
			var client, server stopwatch
			before := m.own.Stats()
			b.ReportAllocs()
			for b.Loop() {
				if corrected {
					must(m.pawns.Edit(m.server, m.pawn)).Yaw += 10
				}
				m.tick(func() { server.time(m.host.Step) }, func() { client.time(m.control) })
			}
			client.report(b, 1)
			b.ReportMetric(time.Duration(server).Seconds()/float64(b.N), "server-sec/op")
			b.ReportMetric(float64(m.own.Stats().Replayed-before.Replayed)/float64(b.N), "replayed/op")
		})
	}
}

type stopwatch time.Duration

func (s *stopwatch) time(work func()) {
	start := time.Now()
	work()
	*s += stopwatch(time.Since(start))
}

func (s stopwatch) report(b *testing.B, each int) {
	b.ReportMetric(float64(s)/float64(b.N*each), "ns/op")
}
