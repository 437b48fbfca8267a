actions: enqueue, allocate, reclaim
tiers:
  - plugins: [{name: gang, enablePreemptable: false}, {name: capacity, enableHierarchy: true}, {name: nodegroup}]
  - plugins:
      - {name: binpack, arguments: {binpack.weight: 2, binpack.resources: a.io/gpu, binpack.resources.a.io/gpu: '3'}}
      - {name: nodeorder, arguments: {mostrequested.weight: 1}}
      - name: resource-strategy-fit
        arguments:
          resources: {a.io/*: {type: MostAllocated, weight: 2}}
          sra: {enable: true, resources: a.io/gpu, weight: 2, resourceWeight: {a.io/gpu: 1}}
          proportional: {enable: true, resources: a.io/gpu, resourceProportion: {a.io/gpu.cpu: 4}}
