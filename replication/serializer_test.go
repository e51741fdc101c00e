package replication_test

import (
	"errors"
	"net/netip"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

type dial struct {
	Value uint64
	Local int
}

type panel struct {
	Dial dial `net:"serializer=dial"`
}

// dialSerializer has only the hooks that are required.
func dialSerializer() schema.Serializer[dial, dial] {
	return schema.Serializer[dial, dial]{
		Name:        "dial",
		Serialize:   func(w *bitstream.Writer, v *dial) { w.WriteBits(v.Value, 64) },
		Deserialize: func(r *bitstream.Reader, v *dial) { v.Value = r.ReadBits(64) },
	}
}

func panelWorld[Q any](t *testing.T, s schema.Serializer[dial, Q]) (*world, kind[panel]) {
	w := newWorld(t)
	check(replication.RegisterSerializer(w.reg, s))
	panels := addClass[panel](w, classOpt{})
	w.start(servOpt{})
	return w, panels
}

func TestSerializerNeedsOnlyTwoHooks(t *testing.T) {
	w, panels := panelWorld(t, dialSerializer())
	p, h := w.Join(joinOpt{Link: badLink}), panels.spawn(panel{})
	for i := range uint64(50) {
		panels.edit(h).Dial = dial{i << 40, 9}
		w.Step()
	}
	w.Settle()
	panels.want(p, h, panel{dial{49 << 40, 0}})
}

func TestQuantizeRunsOnceWhateverTheConnections(t *testing.T) {
	quantized := 0
	w, panels := panelWorld(t, schema.Serializer[dial, uint8]{
		Name:        "dial",
		Quantize:    func(dst *uint8, src *dial) { *dst, quantized = uint8(src.Value/10), quantized+1 },
		Dequantize:  func(dst *dial, src *uint8) { dst.Value = 10 * uint64(*src) },
		Serialize:   func(w *bitstream.Writer, v *uint8) { w.WriteBits(uint64(*v), 8) },
		Deserialize: func(r *bitstream.Reader, v *uint8) { *v = uint8(r.ReadBits(8)) },
	})
	players := []*player{w.join(), w.join(), w.join(), w.join()}
	h := panels.spawn(panel{dial{Value: 127}})
	w.Settle()
	players = append(players, w.join())
	w.Settle()
	equal(t, "calls of Quantize", quantized, 1)
	for _, p := range players {
		panels.want(p, h, panel{dial{Value: 120}})
	}
}

func TestSerializerEqualDecidesWhatIsAChange(t *testing.T) {
	s := dialSerializer()
	s.Equal = func(a, b *dial) bool { return max(a.Value, b.Value)-min(a.Value, b.Value) < 10 }
	w, panels := panelWorld(t, s)
	p, h := w.join(), panels.spawn(panel{dial{Value: 100}})
	w.Settle()
	for _, step := range [][2]uint64{{105, 100}, {109, 100}, {110, 110}} {
		panels.edit(h).Dial.Value = step[0]
		w.Step()
		panels.want(p, h, panel{dial{Value: step[1]}})
	}
}

func TestSerializerDeltaSavesBitsAndSurvivesLoss(t *testing.T) {
	s := dialSerializer()
	s.SerializeDelta = func(w *bitstream.Writer, v, base *dial) { w.WriteInt(int32(v.Value - base.Value)) }
	s.DeserializeDelta = func(r *bitstream.Reader, v, base *dial) { v.Value = base.Value + uint64(r.ReadInt()) }
	w, panels := panelWorld(t, s)
	near, remote := w.join(), w.Join(joinOpt{Link: badLink})
	h := panels.spawn(panel{dial{Value: 1 << 60}})
	w.Settle()
	for range 100 {
		panels.edit(h).Dial.Value++
		w.Step()
		between(t, "the bytes for a change of one in 64 bits", sentBytes(near), 1, bareHeader+2)
	}
	w.Settle()
	panels.want(near, h, panel{dial{Value: 1<<60 + 100}})
	panels.want(remote, h, panel{dial{Value: 1<<60 + 100}})
}

var errOdd = errors.New("the value is odd")

func evenOnly() schema.Serializer[dial, dial] {
	s := dialSerializer()
	s.Validate = func(v *dial) error { return []error{nil, errOdd}[v.Value%2] }
	return s
}

func TestSerializerValidateOnTheServerSendsZeroAndCounts(t *testing.T) {
	w, panels := panelWorld(t, evenOnly())
	p, h := w.join(), panels.spawn(panel{dial{Value: 2}})
	w.Step()
	panels.edit(h).Dial.Value = 3
	w.Step()
	panels.want(p, h, panel{})
	equal(t, "clamped", w.Server.Clamped(), []observe.Clamp{{Class: "panel", Field: "Dial", Count: 1}})
}

func TestSerializerValidateOnTheClientRefusesThePacket(t *testing.T) {
	w, panels := panelWorld(t, dialSerializer())
	strict, _ := panelWorld(t, evenOnly())
	conn, client := must(w.Server.Connect(replication.ConnOptions{})), replication.NewClient(strict.reg, replication.ClientOptions{})
	panels.spawn(panel{dial{Value: 2}})
	panels.spawn(panel{dial{Value: 3}})
	check(w.Server.Receive(conn, client.Packet()))
	wantError(t, client.Receive(w.Server.Tick()[0].Data), errOdd)
	client.Apply()
	equal(t, "objects from a refused packet", client.Len(), 0)
}

func TestSerializerApplyKeepsLocalMembers(t *testing.T) {
	s := dialSerializer()
	s.Apply = func(dst, src *dial) { dst.Value = src.Value }
	w, panels := panelWorld(t, s)
	p, h := w.join(), panels.spawn(panel{dial{Value: 1}})
	w.Step()
	panels.on(p, h).Dial.Local = 7
	panels.edit(h).Dial.Value = 2
	w.Step()
	panels.want(p, h, panel{dial{2, 7}})
}

func TestSerializerFreesAllThatItCloned(t *testing.T) {
	type path []byte
	type guard struct {
		Path path `net:"serializer=path"`
	}
	live := 0
	w := newWorld(t)
	check(replication.RegisterSerializer(w.reg, schema.Serializer[path, path]{
		Name:        "path",
		Serialize:   func(w *bitstream.Writer, v *path) { w.WriteRun(*v, 24) },
		Deserialize: func(r *bitstream.Reader, v *path) { *v, live = r.ReadRun(nil, 24), live+1 },
		Clone:       func(dst, src *path) { *dst, live = slices.Clone(*src), live+1 },
		Free: func(v *path) {
			if clear(*v); *v != nil {
				live--
			}
		},
	}))
	guards := addClass[guard](w, classOpt{})
	w.start(servOpt{})
	p, h := w.join(), guards.spawn(guard{path{1, 2, 3}})
	w.Settle()
	guards.want(p, h, guard{path{1, 2, 3}})
	equal(t, "the server's own value", *guards.unmarked(h), guard{path{1, 2, 3}})
	equal(t, "copies not freed, which is the client's own", live, 1)
}

func TestSerializerReferencesNotifyWhenTheyResolve(t *testing.T) {
	s := dialSerializer()
	s.References = func(v *dial, yield func(handle)) { yield(handle(v.Value)) }
	w, panels := panelWorld(t, s)
	p, target := w.join(), panels.spawn(panel{})
	check(w.Server.SetHidden(target, p.Conn, true))
	check(panels.Notify(p.Client, "Dial", func(_ handle, v *panel) {
		if v.Dial.Value != 0 {
			w.note("%v", p.Client.Role(handle(v.Dial.Value)))
		}
	}))
	panels.spawn(panel{dial{Value: uint64(target)}})
	w.Settle()
	check(w.Server.SetHidden(target, p.Conn, false))
	w.Settle()
	w.wantLog("none", "simulated")
}

func TestOpaqueAdapterCarriesABinaryMarshaler(t *testing.T) {
	type route struct {
		Via  netip.Addr   `net:"opaque,maxlen=16"`
		Hops []netip.Addr `net:"opaque,maxlen=4"`
	}
	w, routes := oneClass[route](t, classOpt{}, servOpt{})
	v4, v6 := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")
	p, h := w.join(), routes.spawn(route{})
	for _, v := range []route{{v4, []netip.Addr{v6, v4}}, {v6, []netip.Addr{{}}}, {Hops: []netip.Addr{}}} {
		*routes.edit(h) = v
		w.Step()
		routes.want(p, h, v)
	}
}
