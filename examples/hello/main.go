// Command hello trains a logistic regression with data-parallel gradient descent. It finds its
// peers as a PyTorch program does, through MASTER_ADDR, MASTER_PORT, RANK and WORLD_SIZE.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
)

const (
	steps        = 200
	shardSize    = 2000
	learningRate = 2.0
)

type vector [4]float64

// truth is the model that labels the data, and that training should find.
var truth = vector{2, -3, 1, 0.5}

type sample struct {
	features vector
	label    float64
}

// update is what each replica contributes to a step.
type update struct {
	Gradient vector
	Loss     float64
}

func main() {
	log.SetFlags(0)
	group, err := join()
	if err != nil {
		log.Fatal(err)
	}
	shard := makeShard(group.rank)
	fmt.Printf("rank %d of %d has %d samples\n", group.rank, group.size, len(shard))

	var weights vector
	for step := 1; step <= steps; step++ {
		mean, err := group.average(descend(weights, shard))
		if err != nil {
			log.Fatalf("step %d: %v", step, err)
		}
		for i := range weights {
			weights[i] -= learningRate * mean.Gradient[i]
		}
		if group.rank == 0 && (step == 1 || step%50 == 0) {
			fmt.Printf("step=%d loss=%.4f\n", step, mean.Loss)
		}
	}
	fmt.Printf("learned %.2f; the truth is %.2f\n", weights, truth)
}

func makeShard(rank int) []sample {
	random := rand.New(rand.NewPCG(1, uint64(rank)))
	shard := make([]sample, shardSize)
	for i := range shard {
		shard[i].features = vector{random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), 1}
		if random.Float64() < predict(truth, shard[i].features) {
			shard[i].label = 1
		}
	}
	return shard
}

func predict(weights, features vector) float64 {
	sum := 0.0
	for i := range weights {
		sum += weights[i] * features[i]
	}
	return 1 / (1 + math.Exp(-sum))
}

func descend(weights vector, shard []sample) update {
	var u update
	for _, s := range shard {
		p := predict(weights, s.features)
		u.Loss -= math.Log(1-math.Abs(s.label-p)) / shardSize
		for i := range weights {
			u.Gradient[i] += (p - s.label) * s.features[i] / shardSize
		}
	}
	return u
}
