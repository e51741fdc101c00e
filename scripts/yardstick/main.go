// Yardstick writes the synthetic world on which peers are compared, as a trace:
//
//	go run ./scripts/yardstick spread > spread.csv
//	replbench run spread.csv --precision 0.0382 --angle-bits 16 --link perfect --priority flat
//
// The movers have the whole map in spread, and a square at its centre in clustered.
package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
)

const (
	side     = 2500.0 // m, which is 16 bits at a precision of 0.0382
	cluster  = 500.0  // m
	tickRate = 30
	ticks    = 360

	objects = 50000
	movers  = 2100 // the first of the objects
	viewers = 100  // the first of the movers
	damaged = 240  // of the others, each tick

	speed = 6.0  // m/s
	turn  = 0.1  // rad a tick, at most
	climb = 0.05 // m a tick, at most
)

type object struct {
	x, y, z, yaw float64 // yaw in radians
	health       int
	hit          int // the last tick in which it lost health
}

func main() {
	roam := map[string]float64{"spread": side, "clustered": cluster}[os.Args[len(os.Args)-1]]
	if len(os.Args) != 2 || roam == 0 {
		fmt.Fprintln(os.Stderr, "usage: yardstick spread|clustered > trace.csv")
		os.Exit(2)
	}
	if err := write(os.Stdout, roam); err != nil {
		fmt.Fprintln(os.Stderr, "yardstick:", err)
		os.Exit(1)
	}
}

// write writes the world whose movers keep to a square of the given side. An
// object has a row in the first and last tick, and in each in which it changes.
func write(out io.Writer, roam float64) error {
	r := rand.New(rand.NewPCG(1, 1))
	lo, hi := (side-roam)/2, (side+roam)/2
	world := make([]object, objects)
	for i := range world {
		o := &world[i]
		*o = object{x: r.Float64() * side, y: r.Float64() * side, z: 20 + r.Float64()*20, yaw: r.Float64() * 2 * math.Pi, health: 255}
		if i < movers {
			o.x, o.y = lo+o.x*roam/side, lo+o.y*roam/side
		}
	}
	w := bufio.NewWriter(out)
	fmt.Fprintln(w, "time,id,x,y,z,yaw,health,viewer")
	for tick := range ticks {
		for n := 0; tick > 0 && n < damaged; {
			if o := &world[movers+r.IntN(objects-movers)]; o.hit != tick && o.health > 10 {
				o.hit, o.health, n = tick, o.health-1-r.IntN(10), n+1
			}
		}
		for i := range world {
			o := &world[i]
			if i < movers && tick > 0 {
				o.move(r, lo, hi)
			}
			if i < movers || o.hit == tick || tick == ticks-1 {
				fmt.Fprintf(w, "%.6f,%d,%.3f,%.3f,%.3f,%.3f,%d,%d\n", float64(tick)/tickRate, i+1, o.x, o.y, o.z,
					o.yaw*180/math.Pi, o.health, min(max(viewers-i, 0), 1))
			}
		}
	}
	return w.Flush()
}

// move turns, climbs and steps at random, and bounces off the sides of the square.
func (o *object) move(r *rand.Rand, lo, hi float64) {
	o.yaw += (2*r.Float64() - 1) * turn
	o.z += (2*r.Float64() - 1) * climb
	dx, dy := speed/tickRate*math.Cos(o.yaw), speed/tickRate*math.Sin(o.yaw)
	if o.x+dx < lo || o.x+dx > hi {
		dx, o.yaw = -dx, math.Pi-o.yaw
	}
	if o.y+dy < lo || o.y+dy > hi {
		dy, o.yaw = -dy, -o.yaw
	}
	o.x, o.y, o.yaw = o.x+dx, o.y+dy, math.Mod(o.yaw+4*math.Pi, 2*math.Pi)
}
