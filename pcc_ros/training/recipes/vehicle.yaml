# The shipped vehicle model. It makes its own data.
task: compact
epochs: 96
batch_size: 128
data: {views: 4096, boxes_per_view: 4}
optimiser:
  learning_rate: 2.0e-3
  betas: [0.9, 0.98]
  muon_learning_rate: 8.0e-3
  muon_weight_decay: 0.03
  muon_momentum: 0.9
  clip_norm: 5.0
schedule: {warmup_epochs: 0.6, decay_epochs: 82}
precision: fp32
save_half: true
