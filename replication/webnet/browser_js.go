package webnet

import (
	"context"
	"errors"
	"syscall/js"
)

// This file has what both transports need in order to use a browser's APIs.

// await waits for a promise to settle.
func await(ctx context.Context, promise js.Value) (js.Value, error) {
	type outcome struct {
		value js.Value
		err   error
	}
	settled := make(chan outcome, 1)
	var fulfilled, rejected js.Func
	settle := func(o outcome) {
		settled <- o
		fulfilled.Release()
		rejected.Release()
	}
	fulfilled = handler(func(value js.Value) { settle(outcome{value: value}) })
	rejected = handler(func(reason js.Value) { settle(outcome{err: thrown(reason)}) })
	promise.Call("then", fulfilled, rejected)
	select {
	case o := <-settled:
		return o.value, o.err
	case <-ctx.Done():
		return js.Undefined(), ctx.Err()
	}
}

// handler makes a JavaScript function of one argument. It must not wait.
func handler(f func(js.Value)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		f(args[0])
		return nil
	})
}

// ignore is for the rejection of a promise whose failure is noticed elsewhere. Without it the browser logs an error.
// It is JavaScript's own empty function, which unlike one of Go's may be called after the program has exited.
var ignore = js.Global().Get("Function").Get("prototype")

func thrown(reason js.Value) error { return errors.New(js.Global().Call("String", reason).String()) }

// construct calls a constructor, which throws if it dislikes an address.
func construct(name string, address string, options js.Value) (object js.Value, err error) {
	class := js.Global().Get(name)
	if class.IsUndefined() {
		return object, errors.New("this browser or page has no " + name)
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case js.Error:
			err = thrown(failure.Value)
		default:
			panic(failure)
		}
	}()
	return class.New(address, options), nil
}

var uint8Array = js.Global().Get("Uint8Array")

func toJS(data []byte) js.Value {
	array := uint8Array.New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

func fromJS(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}
