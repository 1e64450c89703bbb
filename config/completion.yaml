# The completion node's parameters, at their defaults. docs/node.md describes each.
/**:
  ros__parameters:
    model: default
    device: auto
    precision: fp32
    threads: 0
    mmd_bank: ""
    exact_boxes: false
    min_points: 5
    min_confidence: 0.1
    meshes: false
    segment: false

    # ROS cannot read an empty list, so these two are examples.
    # class_names: [car, pedestrian, cyclist]
    # model_labels: [car, van]
    default_label: ""

    sensor_frame: ""
    up_frame: ""
    stamp_tolerance: 0.02
    stamp_offset: 0.0
    max_wait: 0.5

    max_objects: 64
    max_lag: 0.5
    time_budget: 0.1
    max_silence: 2.0
    diagnostics_period: 1.0
    autostart: true
