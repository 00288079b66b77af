package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"
)

const joinTimeout = 2 * time.Minute

// group is a star: rank 0 is connected to every other rank.
type group struct {
	rank, size int
	links      []net.Conn
}

func join() (*group, error) {
	rank, rankErr := strconv.Atoi(os.Getenv("RANK"))
	size, sizeErr := strconv.Atoi(os.Getenv("WORLD_SIZE"))
	if err := errors.Join(rankErr, sizeErr); err != nil {
		return nil, fmt.Errorf("RANK and WORLD_SIZE must be set; start this with trainyard run: %w", err)
	}
	g := &group{rank: rank, size: size}
	master := net.JoinHostPort(os.Getenv("MASTER_ADDR"), os.Getenv("MASTER_PORT"))
	if rank == 0 {
		return g, g.accept(master)
	}
	// Replicas start in any order, so the master may not be listening yet.
	for deadline := time.Now().Add(joinTimeout); ; time.Sleep(20 * time.Millisecond) {
		link, err := net.Dial("tcp", master)
		if err == nil || time.Now().After(deadline) {
			g.links = []net.Conn{link}
			return g, err
		}
	}
}

func (g *group) accept(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	for range g.size - 1 {
		link, err := listener.Accept()
		if err != nil {
			return err
		}
		g.links = append(g.links, link)
	}
	return nil
}

// average returns the mean of every rank's update, to every rank.
func (g *group) average(own update) (mean update, err error) {
	if g.rank != 0 {
		if err := binary.Write(g.links[0], binary.BigEndian, own); err != nil {
			return mean, err
		}
		err = binary.Read(g.links[0], binary.BigEndian, &mean)
		return mean, err
	}
	updates := make([]update, g.size)
	updates[0] = own
	for i, link := range g.links {
		if err := binary.Read(link, binary.BigEndian, &updates[i+1]); err != nil {
			return mean, err
		}
	}
	for _, u := range updates {
		mean.Loss += u.Loss / float64(g.size)
		for i := range u.Gradient {
			mean.Gradient[i] += u.Gradient[i] / float64(g.size)
		}
	}
	for _, link := range g.links {
		err = errors.Join(err, binary.Write(link, binary.BigEndian, mean))
	}
	return mean, err
}
