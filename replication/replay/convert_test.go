package replay_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/schema"
)

type oldSlot struct {
	Key   int16
	Count uint8
	Worn  bool
}

type oldTank struct {
	Gone    string
	At      replication.Vec2 `net:"position,min=-500,max=500,precision=0.25"`
	Armour  int32            `net:"min=-10,max=1000"`
	Debt    int64
	Serial  uint64
	Fuel    float32 `net:"min=0,max=10,precision=0.1"`
	Gear    int8
	Heading float32 `net:"angle,bits=4"`
	Name    string
	Slots   []oldSlot `net:"fast"`
	Path    []float32
	Foe     replication.Handle
}

type newSlot struct {
	Key   uint8
	Level uint8 `net:"default=1"`
	Count float32
}

type newTank struct {
	Foe     replication.Handle
	Shield  uint8 `net:"default=50"`
	Motto   string
	At      replication.Vec3 `net:"position,min=-100,max=100,precision=0.5"`
	Armour  uint8            `net:"min=0,max=100"`
	Debt    uint64
	Serial  int64
	Fuel    int
	Gear    float64
	Heading float32   `net:"angle,bits=12"`
	Name    []byte    `net:"maxlen=3"`
	Slots   []newSlot `net:"fast"`
	Path    []float32 `net:"maxlen=2,min=0,max=100,precision=1"`
}

var (
	tankClass = replication.ClassOptions{Name: "tank"}
	hornCall  = replication.CallOptions{Name: "horn", Direction: schema.Multicast}
)

// recordOldBuild records one tick of a tank, a mine with a subobject, and two calls.
func recordOldBuild() (*replay.Recording, replication.Handle) {
	var reg replication.Registry
	mines := must(replication.Register[secret](&reg, replication.ClassOptions{}))
	tanks := must(replication.Register[oldTank](&reg, tankClass))
	beep := must(replication.RegisterCall[bang](&reg, replication.CallOptions{Direction: schema.Multicast}))
	horn := must(replication.RegisterCall[oldSlot](&reg, hornCall))
	server := must(replication.NewServer(&reg, replication.ServerOptions{}))
	var file bytes.Buffer
	recorder := must(replay.RecordServer(&file, &reg, server, replay.Options{}))

	mine, _, _ := mines.Spawn(server, replication.SpawnOptions{})
	_, _, _ = tanks.Spawn(server, replication.SpawnOptions{Root: mine})
	h, tank, _ := tanks.Spawn(server, replication.SpawnOptions{})
	*tank = oldTank{
		Gone: "x", At: replication.Vec2{X: 300, Y: -7.5}, Armour: 700, Debt: -5, Serial: 1 << 63, Fuel: 2.6, Gear: -1,
		Heading: 67.5, Name: "Tiger", Path: []float32{1.2, 150, 3}, Foe: mine,
		Slots: []oldSlot{{Key: 3, Count: 7}, {Key: 300, Count: 8}, {Key: 301, Count: 9}},
	}
	check(beep.Send(server, h, bang{}))
	check(horn.Send(server, h, oldSlot{Key: 4, Count: 2, Worn: true}))
	server.Tick()
	check(recorder.Close())
	return open(file.Bytes()), h
}

func TestARecordingPlaysIntoAChangedRegistry(t *testing.T) {
	rec, h := recordOldBuild()
	var reg replication.Registry
	tanks := must(replication.Register[newTank](&reg, tankClass))
	horn := must(replication.RegisterCall[newSlot](&reg, hornCall))
	client := replication.NewClient(&reg, replication.ClientOptions{})
	var horns []newSlot
	check(horn.Handle(client, func(_ replication.CallInfo, args *newSlot) { horns = append(horns, *args) }))
	check(must(rec.Play(client, replay.PlayOptions{})).Step())

	got := *must(tanks.Get(client, h))
	want := newTank{
		Foe:     got.Foe,
		Shield:  50,
		At:      replication.Vec3{X: 100, Y: -7.5},
		Armour:  100,
		Serial:  1<<63 - 1,
		Fuel:    3,
		Gear:    -1,
		Heading: 67.5,
		Name:    []byte("Tig"),
		Path:    []float32{1, 100},
		Slots:   []newSlot{{Key: 3, Level: 1, Count: 7}, {Key: 255, Level: 1, Count: 8}},
	}
	if !reflect.DeepEqual(got, want) || got.Foe == 0 {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if client.Len() != 1 || !reflect.DeepEqual(horns, []newSlot{{Key: 4, Level: 1, Count: 2}}) {
		t.Errorf("%d objects, and the calls %+v", client.Len(), horns)
	}
}

func TestAFieldOfAnotherKindIsRefusedByName(t *testing.T) {
	rec, _ := recordOldBuild()
	var reg replication.Registry
	must(replication.Register[struct{ Name float32 }](&reg, tankClass))
	_, err := rec.Play(replication.NewClient(&reg, replication.ClientOptions{}), replay.PlayOptions{})
	const want = `"class tank" has changed since the recording: field Name was of kind string and is of kind float`
	if !errors.Is(err, replication.ErrMismatch) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestInterpolationStartsAgainAfterASeek(t *testing.T) {
	type car struct{ X float32 }
	var reg replication.Registry
	cars := must(replication.Register[car](&reg, replication.ClassOptions{}))
	server := must(replication.NewServer(&reg, replication.ServerOptions{TickRate: 60}))
	var file bytes.Buffer
	recorder := must(replay.RecordServer(&file, &reg, server, replay.Options{}))
	h, _, _ := cars.Spawn(server, replication.SpawnOptions{})
	for range 300 {
		must(cars.Edit(server, h)).X++
		server.Tick()
	}
	check(recorder.Close())

	client := replication.NewClient(&reg, replication.ClientOptions{})
	player := must(open(file.Bytes()).Play(client, replay.PlayOptions{}))
	clock := must(predict.NewClock(client, predict.ClockOptions{}))
	shown := must(predict.NewInterpolator(clock, &reg, cars, predict.InterpolatorOptions[car]{}))
	var now time.Duration
	for _, from := range []uint32{200, 20, 60} {
		check(player.Seek(from))
		clock.Reset()
		for range 30 {
			clock.Update(now)
			// The car is drawn two ticks back, but never from before the seek.
			want := float32(max(player.Tick()-2, from))
			if got := shown.Get(h).X; got < want-0.01 || got > want+0.01 {
				t.Fatalf("at tick %d, after a seek to %d, the car is drawn at %v", player.Tick(), from, got)
			}
			check(player.Step())
			now += time.Second / 60
		}
	}
}
