#if TEXTURE == 2
uniform samplerCube u_texture;
#else
uniform sampler2D u_texture;
#endif
uniform sampler2D u_pattern;

in vec3 v_position;
in vec3 v_normal;
in vec3 v_place;
in vec2 v_pattern;
in vec3 v_lit;
flat in vec4 v_colour;
flat in vec3 v_finish;

out vec4 colour;

void main() {
#if LAYERS
    colour = vec4(v_position.z, v_finish.z, 0.0, 1.0);
#else
#if BY_PIXEL
    // Meshes have no normals, and are shaded flat.
    vec3 normal = dot(v_normal, v_normal) > 0.0 ? v_normal : cross(dFdy(v_position), dFdx(v_position));
    colour = vec4(v_colour.rgb * light_on(v_position, normalize(normal), v_finish.y), v_colour.a);
#else
    colour = vec4(v_lit, v_colour.a);
#endif
#if TEXTURE
    // As in MuJoCo, a model's own lights never make a texture brighter than it is. More light or a tint may.
    vec3 white = mix(u_lights[1 + 4 * LIGHTS].rgb, vec3(u_lights[0].a), v_finish.y);
    colour.rgb = min(colour.rgb, white * max(v_colour.rgb, 1.0));
#endif
#if TEXTURE == 1
    colour.rgb *= texture(u_texture, v_place.xy).rgb;
#elif TEXTURE == 2
    colour.rgb *= texture(u_texture, v_place).rgb;
#endif
#if PATTERN
    colour.rgb *= 1.0 + v_finish.x * (2.0 * texture(u_pattern, v_pattern).rgb - 1.0);
#endif
#endif
}
