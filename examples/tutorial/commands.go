package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/replbench/replbench/replication"
)

// readLines reads on a goroutine of its own, so that the game never waits for the keyboard.
func readLines(r io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(r); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// readCommand obeys the next command, if one waits and the walker has arrived. It reports whether the game goes on.
func (p *player) readCommand(commands <-chan string) bool {
	if p.goal != nil {
		return true
	}
	select {
	case line, open := <-commands:
		return open && p.obey(line)
	default:
		return true
	}
}

func (p *player) obey(line string) bool {
	verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch verb {
	case "go":
		p.setGoal(rest)
	case "say":
		check(p.say.Send(p.client, p.me, Speech{Text: rest}))
	case "look":
		p.look()
	case "quit":
		return false
	default:
		fmt.Println("type go X Y, say TEXT, look or quit")
	}
	return true
}

func (p *player) setGoal(text string) {
	var x, y int
	_, err := fmt.Sscan(text, &x, &y)
	if err != nil || min(x, y) < -edge || max(x, y) > edge {
		fmt.Printf("go needs two whole numbers from %d to %d\n", -edge, edge)
		return
	}
	p.goal = &replication.Vec2{X: float32(x), Y: float32(y)}
}
