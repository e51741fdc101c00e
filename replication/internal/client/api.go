package client

import (
	"github.com/replbench/replbench/replication/internal/layout"
	. "github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"unsafe"
)

type Client struct{}
type Hook struct {
	From, To int
	Spawn    func(Handle, *layout.Layout, unsafe.Pointer)
	Change   func(Handle, *layout.Layout, unsafe.Pointer, unsafe.Pointer)
	Remove   func(Handle, *layout.Layout, unsafe.Pointer, Reason)
	Notify   func(Handle, unsafe.Pointer)
	Item     func(Handle, unsafe.Pointer, int64, int, bool)
}
type Options struct {
	PacketSize int
	OnCall     func(*layout.Call, Handle, ConnID, unsafe.Pointer)
	OnTravel   func(string) bool
	HasAsset   func(Asset) bool
}

func New(*layout.Set, Options) *Client                                 { panic("not yet") }
func (*Client) AddHook(int, Hook)                                      { panic("not yet") }
func (*Client) Packet() []byte                                         { panic("not yet") }
func (*Client) Receive([]byte) error                                   { panic("not yet") }
func (*Client) Apply()                                                 { panic("not yet") }
func (*Client) Err() error                                             { panic("not yet") }
func (*Client) SetPacketSize(int)                                      { panic("not yet") }
func (*Client) Tick() uint32                                           { panic("not yet") }
func (*Client) StateTick(Handle) uint32                                { panic("not yet") }
func (*Client) Role(Handle) Role                                       { panic("not yet") }
func (*Client) Owns(Handle) bool                                       { panic("not yet") }
func (*Client) Root(Handle) Handle                                     { panic("not yet") }
func (*Client) Len() int                                               { panic("not yet") }
func (*Client) Get(Handle) (*layout.Layout, unsafe.Pointer, error)     { panic("not yet") }
func (*Client) Objects(int, func(Handle, unsafe.Pointer) bool)         { panic("not yet") }
func (*Client) Load(int, uint32, func(unsafe.Pointer)) (Handle, error) { panic("not yet") }
func (*Client) Release(Handle) error                                   { panic("not yet") }
func (*Client) AssetLoaded(Asset)                                      { panic("not yet") }
func (*Client) WorldLoaded()                                           { panic("not yet") }
func (*Client) Clamped() []observe.Clamp                               { panic("not yet") }
func (*Client) Call(*layout.Call, Handle, unsafe.Pointer) error        { panic("not yet") }
