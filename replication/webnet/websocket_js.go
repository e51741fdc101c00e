package webnet

import (
	"context"
	"errors"
	"syscall/js"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

// browserSocket is a browser's WebSocket.
type browserSocket struct {
	ws js.Value
	// messages hands each message to Read. A handler may wait for that, because the session's reader
	// needs no event from the browser before it reads again.
	messages chan []byte
	open     context.Context
	shut     context.CancelFunc
	handlers map[string]js.Func
}

func dialWebSocket(ctx context.Context, address string) (socket, error) {
	ws, err := construct("WebSocket", address, js.Undefined())
	if err != nil {
		return nil, err
	}
	ws.Set("binaryType", "arraybuffer")
	s := &browserSocket{ws: ws, messages: make(chan []byte)}
	s.open, s.shut = context.WithCancel(context.Background())
	opened := make(chan struct{})
	s.handlers = map[string]js.Func{
		"onopen":  handler(func(js.Value) { close(opened) }),
		"onclose": handler(func(js.Value) { s.shut() }),
		"onmessage": handler(func(event js.Value) {
			select {
			case s.messages <- fromJS(uint8Array.New(event.Get("data"))):
			case <-s.open.Done():
			}
		}),
	}
	for name, f := range s.handlers {
		ws.Set(name, f)
	}
	select {
	case <-opened:
		return s, nil
	case <-s.open.Done():
		err = errors.New("the WebSocket did not open: check the address, and the gateway's Origins")
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.Close()
	return nil, err
}

func (s *browserSocket) Read() ([]byte, error) {
	select {
	case message := <-s.messages:
		return message, nil
	case <-s.open.Done():
		return nil, session.End(session.Closed, "the WebSocket has closed")
	}
}

func (s *browserSocket) Write(message []byte) error {
	if err := s.open.Err(); err != nil {
		return err
	}
	s.ws.Call("send", toJS(message))
	return nil
}

func (s *browserSocket) Close() {
	s.shut()
	for name, f := range s.handlers {
		s.ws.Set(name, js.Null())
		f.Release()
	}
	s.ws.Call("close")
}
