mod job;
mod queues;
mod topology;
mod wire;
mod workload;
