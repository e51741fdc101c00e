package server

import (
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/layout"
	. "github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/simd"
	"unsafe"
)

type Design struct{}
type Server struct{}
type Group struct{}
type ClassOptions struct {
	Filter              filter.Filter
	Priority            priority.Prioritizer
	OwnerBoost          float32
	PollRate            float64
	Dormant, Autonomous bool
}

func (ClassOptions) Check(*layout.Layout) error { return nil }

type SpawnOptions struct {
	Conn         ConnID
	Owner, Root  Handle
	CullDistance float32
	Temporary    bool
}
type Options struct {
	TickRate                                        float64
	FilterKernels, PriorityKernels, QuantizeKernels simd.Tier
	Workers, Hysteresis, CallRate                   int
	PlainDeltas, CheckDirty                         bool
	Design                                          Design
	OnCall                                          func(*layout.Call, Handle, ConnID, unsafe.Pointer)
	OnError, OnClose                                func(ConnID, error)
	OnStage                                         func(observe.Stage)
	OnEvent                                         func(*observe.Event)
	OnPacket                                        func(*observe.PacketTrace)
	OnFate                                          func(ConnID, uint32, bool)
}

func New(*layout.Set, []ClassOptions, Options) (*Server, error)             { panic("not yet") }
func (*Server) Close()                                                      { panic("not yet") }
func (*Server) Tick(func(ConnID, []byte))                                   { panic("not yet") }
func (*Server) Connect(int, int, bool) (ConnID, error)                      { panic("not yet") }
func (*Server) Connected(ConnID) bool                                       { panic("not yet") }
func (*Server) Connections() int                                            { panic("not yet") }
func (*Server) Disconnect(ConnID, string) error                             { panic("not yet") }
func (*Server) Receive(ConnID, []byte) error                                { panic("not yet") }
func (*Server) SetViews(ConnID, []View) error                               { panic("not yet") }
func (*Server) SetBandwidth(ConnID, int) error                              { panic("not yet") }
func (*Server) SetPacketSize(ConnID, int) error                             { panic("not yet") }
func (*Server) Call(*layout.Call, Handle, unsafe.Pointer) error             { panic("not yet") }
func (*Server) CallFrom(ConnID, *layout.Call, Handle, unsafe.Pointer) error { panic("not yet") }
func (*Server) Travel(string, []Handle) error                               { panic("not yet") }
func (*Server) Spawn(int, SpawnOptions) (Handle, *layout.Layout, unsafe.Pointer, error) {
	panic("not yet")
}
func (*Server) Place(int, uint32, func(unsafe.Pointer), SpawnOptions) (Handle, error) {
	panic("not yet")
}
func (*Server) Get(Handle) (*layout.Layout, unsafe.Pointer, error)               { panic("not yet") }
func (*Server) Edit(Handle) (*layout.Layout, unsafe.Pointer, error)              { panic("not yet") }
func (*Server) Objects(int, func(Handle, unsafe.Pointer) bool)                   { panic("not yet") }
func (*Server) Alive(Handle) bool                                                { panic("not yet") }
func (*Server) SetDormant(Handle, bool) error                                    { panic("not yet") }
func (*Server) Flush(Handle) error                                               { panic("not yet") }
func (*Server) End(Handle, observe.Op) error                                     { panic("not yet") }
func (*Server) SetOwner(Handle, Handle, ConnID) error                            { panic("not yet") }
func (*Server) Owner(Handle) (ConnID, error)                                     { panic("not yet") }
func (*Server) SetAutonomous(Handle, bool) error                                 { panic("not yet") }
func (*Server) SetPhysics(Handle, bool) error                                    { panic("not yet") }
func (*Server) SetCondition(Handle, string, schema.Condition) error              { panic("not yet") }
func (*Server) SetCullDistance(Handle, float32) error                            { panic("not yet") }
func (*Server) SetHidden(Handle, ConnID, bool) error                             { panic("not yet") }
func (*Server) SetDependent(Handle, Handle, bool) error                          { panic("not yet") }
func (*Server) NewGroup(observe.GroupKind) *Group                                { panic("not yet") }
func (*Server) Stats() observe.Stats                                             { panic("not yet") }
func (*Server) ConnStats(ConnID) (observe.ConnStats, error)                      { panic("not yet") }
func (*Server) AppendScope([]Handle, ConnID) ([]Handle, error)                   { panic("not yet") }
func (*Server) AppendUpdates([]observe.Update, ConnID) ([]observe.Update, error) { panic("not yet") }
func (*Server) Explain(Handle, ConnID) (observe.Explanation, error)              { panic("not yet") }
func (*Server) Clamped() []observe.Clamp                                         { panic("not yet") }
func (*Group) SetMember(Handle, bool) error                                      { panic("not yet") }
func (*Group) Allow(ConnID, bool) error                                          { panic("not yet") }
func (*Group) Delete()                                                           { panic("not yet") }
