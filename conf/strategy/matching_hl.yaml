# The plain sort whose predicted return is nearest to Confident-HL's.
matching_hl:
  name: matching_hl
  confidence: ${oc.select:strategy.confident_hl.confidence,t_ratio}
